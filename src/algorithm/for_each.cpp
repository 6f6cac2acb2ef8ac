#include "interlane/algorithm/for_each.hpp"

#include <numeric>

#include "device/threads.hpp"

namespace interlane::detail {

void for_each_slice(std::size_t count, std::size_t unit, unsigned threads, slice_task task,
                    const void* context) {
  // No two threads then write one cache line, even of one-byte leaves.
  constexpr std::size_t line_records = 64;
  // Threads take slices as they come free, which evens out a function of uneven cost.
  constexpr std::size_t slices_per_thread = 4;
  if (count == 0) return;
  if (threads == 0) threads = available_threads();
  const std::size_t length =
      round_up(divide_up(count, threads * slices_per_thread), std::lcm(unit, line_records));
  run_chunks(threads, count, length,
             [&](std::size_t first, std::size_t size) { task(context, first, size); });
}

}  // namespace interlane::detail
