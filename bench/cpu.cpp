#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "convert/cpu/kernels.hpp"
#include "device/host_memory.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "measure.hpp"
#include "plain_loop.hpp"

namespace interlane::bench {
namespace {

using detail::cpu::page_bytes;

cell measure_on_cpu(const subject& each, const conversion& way, const settings& asked,
                    std::byte* source, std::byte* target) {
  const std::size_t count = asked.count_for(each);
  const std::size_t bytes = count * each.record.size();
  const dynamic_view from = view_of(each.record, way.from, source, count);
  const dynamic_view to = view_of(each.record, way.to, target, count);
  const plan planned(from, to);

  const unsigned threads = threads_for(bytes, asked.threads);
  const std::size_t share =
      detail::round_up(detail::divide_up<std::size_t>(bytes, threads), page_bytes);
  const std::function<void(unsigned)> copy_part = [&](unsigned i) {
    const std::size_t first = std::min(bytes, i * share);
    std::memcpy(target + first, source + first, std::min(share, bytes - first));
  };
  const action copy = [&] { run_parallel(threads, copy_part); };
  const action ours = [&] { planned.run(from, to, {.threads = asked.threads}); };
  const action loop = plain_loop(from, to, detail::cpu::active_kernels().name, threads);

  for (const auto& [name, work] : {std::pair{"interlane", ours}, {"the plain loop", loop}}) {
    if (!work) continue;
    std::memset(target, 0, way.to.size_bytes(each.record, count));
    work();
    check_equal(from, to, name);
  }
  return {each.name, way.from.text(), way.to.text(),
          count,     bytes,           median_seconds({copy, ours, loop}, wall_seconds)};
}

}  // namespace

void use_simd(const std::string& name) {
  std::vector<std::string_view> names;
  for (const detail::cpu::kernel_set* kernels : detail::cpu::supported_kernels()) {
    if (kernels->name == name) return detail::cpu::choose_kernels(*kernels);
    names.emplace_back(kernels->name);
  }
  detail::fail("this processor has no SIMD target \"{}\"; choose from {}", name,
               fmt::join(names, ", "));
}

benchmark on_cpu(const settings& asked) {
  return {fmt::format("{}, {}, {}", processor_name(), detail::cpu::active_kernels().name,
                      asked.describe_threads()),
          {"memcpy", "interlane", "plain loop"},
          [asked](const auto& report) {
            const std::size_t bytes = buffer_bytes(asked);
            const auto source = detail::allocate_host(bytes, page_bytes);
            const auto target = detail::allocate_host(bytes, page_bytes);
            fill_randomly(source.get(), bytes);
            for (const subject& each : asked.subjects) {
              for (const conversion& way : asked.conversions) {
                report(measure_on_cpu(each, way, asked, source.get(), target.get()));
              }
            }
          }};
}

}  // namespace interlane::bench
