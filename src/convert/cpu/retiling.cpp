#include "convert/cpu/retiling.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

// Fewer periods at a time would not repay binding the steps to a piece's addresses.
constexpr std::size_t least_periods = 16;

line_span lines_of(const records& side, std::size_t group, std::size_t count) {
  const auto first = reinterpret_cast<std::uintptr_t>(side.tile(group, 0));
  return {first, first + round_up(side.shape->group_bytes(group, count), line_bytes)};
}

}  // namespace

std::size_t retile(const kernel_set& kernels, const step_list& copies, const records& from,
                   const records& to, std::size_t count, std::size_t block_records,
                   std::span<const std::size_t> prefetched_groups) {
  const auto [narrow, wide] = std::minmax(from.shape->width, to.shape->width);
  // If one side's tiles are far wider, an ordinary block already has that many runs for one
  // binding.
  if (narrow == 1 || wide >= least_periods * narrow) return 0;
  if (narrow == wide && from.room_in_tile() == to.room_in_tile()) return 0;

  const std::size_t period = std::lcm(narrow, wide);
  const std::size_t periods = std::max(least_periods, block_records / period);
  scratch_columns scratch;
  call_list calls(kernels, scratch);
  std::vector<line_span> ahead;
  const line_span no_writes;
  std::size_t done = 0;
  while (const std::size_t runs = std::min(periods, (count - done) / period)) {
    // The processor's own prefetcher cannot follow the pieces.
    const std::size_t next = done + runs * period;
    ahead.clear();
    if (const std::size_t soon = std::min(runs * period, count - next)) {
      for (const std::size_t group : prefetched_groups)
        ahead.push_back(lines_of(from.from(next), group, soon));
      for (std::size_t group = 0; group < to.shape->groups.size(); ++group) {
        if (to.shape->groups[group].owned) ahead.push_back(lines_of(to.from(next), group, soon));
      }
    }
    ahead.emplace_back();
    memory_work work{true, {ahead.data()}, {&no_writes}};
    for (std::size_t at = done, end = done + period; at < end;) {
      const records source = from.from(at);
      const records target = to.from(at);
      const std::size_t length = std::min({source.room_in_tile(), target.room_in_tile(), end - at});
      calls.bind(copies, period, source, target);
      calls.run({0, runs, length}, work);
      at += length;
    }
    kernels.drain(work, true);
    done = next;
  }
  return done;
}

}  // namespace interlane::detail::cpu
