#include "algorithm/cpu/sweep.hpp"

#include <algorithm>
#include <bit>

#include "algorithm/cpu/move.hpp"
#include "algorithm/operands.hpp"
#include "algorithm/tuning.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr unsigned least_compacting_threads = 3;
// The columns of a batch, and the rows that some of them go to, fit the first-level cache.
constexpr std::size_t column_batch_bytes = std::size_t{16} << 10;

/// Calls `drop(count, indices, numbers, ahead)` for the others of each batch, before it overwrites
/// them.
template <class Drop>
std::size_t sweep(const dynamic_view& all, const number_list& numbers, std::uint64_t kept_number,
                  const Drop& drop) {
  const routing routes = routes_between(all, all);
  const records side = view_access::records_of(all);
  const bool is_rows = routes.routes.size() == 1;
  const std::size_t batch =
      is_rows ? row_batch_records(routes.record_bytes)
              : std::clamp<std::size_t>(std::bit_floor(tuning("IL_COLS", column_batch_bytes) / routes.record_bytes),
                                        16, batch_numbers);
  number_batch bits;
  number_batch staying;
  number_batch leaving;
  std::size_t kept = 0;
  for (std::size_t first = 0; first < numbers.count; first += batch) {
    const std::size_t count = std::min(batch, numbers.count - first);
    read_numbers(numbers, first, count, bits);
    std::size_t stay = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t number = bits[i];
      staying[stay] = leaving[i - stay] = first + i;
      bits[i - stay] = number;
      stay += number == kept_number ? 1 : 0;
    }
    if (kept + stay != first + count) {
      // The processor's own prefetcher follows rows, but not the many streams of columns.
      lookahead ahead(side.from(first + count),
                      is_rows ? 0 : std::min(batch, numbers.count - first - count));
      drop(count - stay, leaving, bits, ahead);
      move_batch(routes, side, staying, side.from(kept), counting_up, stay, ahead);
      ahead.fetch(SIZE_MAX);
    }
    kept += stay;
  }
  return kept;
}

}  // namespace

bool should_sweep(const dynamic_view& all, unsigned thread_limit) {
  return threads_for(all.size() * all.schema().size(), thread_limit) < least_compacting_threads;
}

std::size_t sweep_marked(const dynamic_view& all, const number_list& mask) {
  return sweep(all, mask, 0, [](const auto&...) {});
}

std::optional<std::vector<std::size_t>> count_bins(const number_list& bins, std::size_t limit) {
  // Negative numbers, which are read without their sign, fall outside too.
  const std::size_t outside = bins.code.sign == 0 ? limit : std::min(limit, bins.code.sign);
  // Neighbours mostly share a bin, and would wait for each other at a single counter.
  constexpr std::size_t ways = 8;
  std::vector<std::size_t> tallies((outside + 1) * ways);
  const auto tally = [outside, all = tallies.data()](std::size_t, std::size_t count,
                                                     const number_batch& bits) {
    for (std::size_t i = 0; i < count; ++i) ++all[std::min(bits[i], outside) * ways + i % ways];
  };
  for_each_batch(bins, 0, bins.count, tally);
  std::vector<std::size_t> counts(limit + 1);
  for (std::size_t i = 0; i < tallies.size(); ++i) counts[i / ways] += tallies[i];
  if (counts[outside] != 0) return std::nullopt;
  counts.pop_back();
  return counts;
}

void sweep_bins(const dynamic_view& all, const number_list& bins, std::size_t kept,
                const dynamic_view& rows, std::vector<std::size_t> next) {
  const routing routes = routes_between(all, rows);
  const records from = view_access::records_of(all);
  const records to = view_access::records_of(rows);
  sweep(all, bins, kept,
        [&](std::size_t count, const number_batch& leaving, number_batch& places, lookahead& ahead) {
          for (std::size_t i = 0; i < count; ++i) places[i] = next[places[i]]++;
          if (count != 0) move_batch(routes, from, leaving, to, places, count, ahead);
        });
}

}  // namespace interlane::detail::cpu
