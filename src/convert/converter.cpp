#include "convert/converter.hpp"

#include "convert/staged_plan.hpp"

namespace interlane::detail {

converter::converter(routing routes) : routes_(std::move(routes)) {}

converter::~converter() = default;

const cpu::engine& converter::on_host() const {
  return on_host_.get([&] { return cpu::engine(routes_); });
}

void converter::run(const dynamic_view& from, const dynamic_view& to,
                    const convert_options& options) const {
  if (from.device() != device::cpu || to.device() != device::cpu)
    return with_gpu_.get([&] { return cuda::make_backend(routes_); })->run(from, to, options);
  const records source = view_access::records_of(from);
  const records target = view_access::records_of(to);
  if (!routes_.changes_values) return on_host().run(source, target, from.size(), options.threads);
  changing_on_host_.get([&] { return staged_plan(routes_); })
      .run_on_host(source, target, from.size(), options.threads);
}

}  // namespace interlane::detail
