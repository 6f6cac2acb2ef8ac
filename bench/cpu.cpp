#include <fmt/core.h>

#include <cstring>

#include "interlane/convert/simd.hpp"
#include "interlane/device/threads.hpp"
#include "measure.hpp"
#include "plain_loop.hpp"

namespace interlane::bench {
namespace {

cell measure_on_cpu(const subject& each, const conversion& way, const settings& asked,
                    std::byte* source, std::byte* target) {
  const std::size_t count = asked.count_for(each);
  const std::size_t bytes = way.copied_bytes(each.record, count);
  const dynamic_view from = view_of(each.record, way.from, source, count);
  const dynamic_view to = view_of(each.record, way.to, target, count);
  const plan planned(from, to);

  const unsigned threads = threads_for(bytes, asked.threads);
  const action ours = [&] { planned.run(from, to, {.threads = asked.threads}); };
  const action loop = plain_loop(from, to, simd_target(), threads);

  for (const auto& [name, work] : {std::pair{"interlane", ours}, {"the plain loop", loop}}) {
    if (!work) continue;
    std::memset(target, 0, way.to.size_bytes(each.record, count));
    work();
    check_equal(from, to, name);
  }
  return {each.name,     way.from.text(),
          way.to.text(), count,
          bytes,         beside_fastest(host_copies(target, source, bytes, threads), {ours, loop})};
}

}  // namespace

benchmark on_cpu(const settings& asked) {
  return {fmt::format("{}, {}, {}", processor_name(), simd_target(), asked.describe_threads()),
          {"fastest copy", "interlane", "plain loop"},
          [asked](const auto& report) {
            const std::size_t bytes = buffer_bytes(asked);
            dynamic_vector source = make_buffer(bytes);
            dynamic_vector target = make_buffer(bytes);
            fill_randomly(source.data(), bytes);
            for (const subject& each : asked.subjects) {
              for (const conversion& way : each.conversions) {
                report(measure_on_cpu(each, way, asked, source.data(), target.data()));
              }
            }
          }};
}

}  // namespace interlane::bench
