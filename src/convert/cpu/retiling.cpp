#include "convert/cpu/retiling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "convert/cpu/prefetch_plan.hpp"

namespace interlane::detail::cpu {
namespace {

// Fewer periods at a time would not repay binding the steps to a piece's addresses.
constexpr std::size_t least_periods = 16;

/// Of both sides, since the processor's own prefetcher cannot follow the pieces.
prefetch_plan plan_prefetches(const records& from, const records& to, std::size_t count,
                              std::size_t round, std::span<const std::size_t> source_groups) {
  // Fewer rounds would not repay the plan, and a longer one would leave the cache before its use.
  constexpr std::size_t least_rounds = 16;
  constexpr std::size_t longest_round_bytes = std::size_t{8} << 20;
  if (count < least_rounds * round) return {};
  std::vector<moving_line> streams = streams_of(from, source_groups, round);
  for (std::size_t group = 0; group < to.shape->groups.size(); ++group) {
    if (to.shape->groups[group].owned)
      streams.push_back({address_of(to.tile(group, 0)), to.shape->group_bytes(group, round)});
  }
  std::size_t bytes = 0;
  for (const moving_line& stream : streams) bytes += stream.step;
  return bytes <= longest_round_bytes ? prefetch_plan(std::move(streams), 0) : prefetch_plan();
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
  prefetch_plan ahead = plan_prefetches(from, to, count, periods * period, prefetched_groups);
  memory_work work{.streams = true};
  std::size_t done = 0;
  while (const std::size_t runs = std::min(periods, (count - done) / period)) {
    const std::size_t next = done + runs * period;
    if (next + period <= count) ahead.start_round(work.prefetches);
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
