#include "convert/converter.hpp"

#include "base/fail.hpp"
#include "convert/staged_plan.hpp"
#include "device/cuda.hpp"

namespace interlane::detail {
namespace {

routing checked_routes(const routing& routes) {
  std::vector<route> checked = routes.routes;
  std::erase_if(checked, [](const route& path) { return !path.change.is_checked(); });
  return join_routes(routes.from, routes.to, std::move(checked));
}

void refuse_capture(cuda_stream stream) {
  if (stream == nullptr || !is_being_captured(stream)) return;
  fail("a CUDA graph cannot capture a change whose values must be checked; set overflow to clamp");
}

}  // namespace

const cpu::engine& converter::host_engine() const {
  return on_host_.get([&] { return cpu::engine(routes_); });
}

const cpu::changer& converter::changer() const {
  return changing_on_host_.get([&] { return cpu::changer(routes_); });
}

const cuda::backend& converter::backend() const {
  return *with_gpu_.get([&] { return cuda::make_backend(routes_); });
}

const converter& converter::checker() const {
  return checker_.get([&] {
    // In the source's order, numbers that follow each other there are checked as one array.
    std::vector<route> checked = checked_routes(routes_).routes;
    std::ranges::sort(checked, {}, &route::from);
    std::vector<route> joined;
    for (route next : checked) {
      next.to = joined.empty() ? leaf_place{}
                               : leaf_place{0, joined.back().to.offset + joined.back().size};
      append_route(joined, next, routes_.from->width == 1);
    }
    column_maker columns(routes_.to->record);
    for (route& path : joined) path.to = columns.add(path.size);
    return converter(join_routes(routes_.from, std::move(columns).finish(), std::move(joined)));
  });
}

bool converter::try_run(const dynamic_view& from, const dynamic_view& to,
                        const convert_options& options, bool is_known_to_fit) const {
  if (from.device() != device::cpu || to.device() != device::cpu) {
    if (routes_.is_checked) refuse_capture(options.stream);
    return backend().run(from, to, options, routes_.is_checked && !is_known_to_fit);
  }
  const records source = view_access::records_of(from);
  const records target = view_access::records_of(to);
  if (routes_.changes_values)
    return changer().run(source, target, from.size(), options.threads, options.whole_count);
  host_engine().run(source, target, from.size(), options.threads, options.whole_count);
  return true;
}

bool converter::fits(const dynamic_view& from, const convert_options& options) const {
  if (!routes_.is_checked || from.empty()) return true;
  if (from.device() == device::cpu)
    return checker().changer().fits(view_access::records_of(from), from.size(), options.threads);
  refuse_capture(options.stream);
  return checker().backend().fits(from, options);
}

void converter::check(const dynamic_view& from, device target,
                      const convert_options& options) const {
  if (!routes_.is_checked || from.empty()) return;
  // The CPU is about to read memory that earlier work on the stream may still be writing.
  if (from.device() == device::cpu && target == device::cuda &&
      locate_records(from, "source", options.stream).is_shared) {
    refuse_capture(options.stream);
    synchronize(options.stream);
  }
  if (!fits(from, options)) refuse_misfit(from, options);
}

void converter::run(const dynamic_view& from, const dynamic_view& to,
                    const convert_options& options) const {
  if (options.keeps_destination) check(from, to.device(), options);
  if (!try_run(from, to, options, options.keeps_destination)) refuse_misfit(from, options);
}

void converter::refuse_misfit(const dynamic_view& from, const convert_options& options) const {
  const staged_plan steps(checked_routes(routes_));
  steps.for_each_chunk(from.size(), device::cpu, nullptr,
                       [&](std::size_t first, const dynamic_view& chunk) {
                         steps.in().run(from.slice(first, chunk.size()), chunk, options);
                         steps.check_chunk(chunk, first, {options.threads});
                       });
  fail("the source changed while it was being converted");
}

}  // namespace interlane::detail
