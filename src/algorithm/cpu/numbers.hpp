#pragma once

// Loops over numbers take them a batch at a time, widened to 64 bits. Only the functions here then
// depend on their type.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "algorithm/numbers.hpp"
#include "base/interruption.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {

inline constexpr std::size_t batch_numbers = 256;
using number_batch = std::array<std::uint64_t, batch_numbers>;

inline constexpr number_batch counting_up = [] {
  number_batch numbers{};
  for (std::size_t i = 0; i < batch_numbers; ++i) numbers[i] = i;
  return numbers;
}();

/// Their bits, without extending a sign.
void read_numbers(const number_list& numbers, std::size_t first, std::size_t count,
                  number_batch& bits);
void write_numbers(const number_list& numbers, std::size_t first, std::size_t count,
                   const number_batch& bits);

/// Whether they are all below `limit`, which is at most 2^63. They are read without their sign.
bool are_below(const number_list& numbers, std::size_t first, std::size_t count,
               std::uint64_t limit);

key_range range_of_numbers(const number_list& numbers, std::size_t first, std::size_t count);

/// Masks are mostly bools, which are taken many at a time.
inline bool is_bytes(const number_list& mask) { return mask.size == 1 && mask.stride == 1; }

/// How many numbers of a mask are not zero.
std::size_t count_marks(const number_list& mask, std::size_t first, std::size_t count);

/// Lists the indices of the numbers that are not zero, or else of those that are, from
/// `chosen[next]` on. It may also write up to `chosen[end]`. Returns the new `next`.
std::size_t list_marks(const number_list& mask, std::size_t first, std::size_t count, bool marked,
                       const number_list& chosen, std::size_t next, std::size_t end);

/// Calls `visit(first, count, bits)` for the batches of a range.
template <class Visit>
void for_each_batch(const number_list& numbers, std::size_t first, std::size_t count,
                    const Visit& visit) {
  number_batch bits;
  for (const std::size_t end = first + count; first < end; first += batch_numbers) {
    const std::size_t size = std::min(batch_numbers, end - first);
    read_numbers(numbers, first, size, bits);
    visit(first, size, bits);
  }
}

/// Cuts a list into equal shares, one for each thread. Every pass gets the same shares, as a
/// counting pass and the pass that uses its counts must.
struct shares {
  shares(std::size_t items, unsigned thread_limit)
      : threads(threads_for(items * sizeof(std::uint64_t), thread_limit)), count(items) {}

  /// Calls `task(share, first, count)`.
  template <class Task>
  void run(const Task& task) const {
    const auto length = divide_up<std::size_t>(count, threads);
    run_parallel(threads, [&](unsigned share) {
      const std::size_t first = std::min(count, share * length);
      task(share, first, std::min(length, count - first));
    });
  }

  /// Like run(), but it can be interrupted, so it is for passes that come before any of the
  /// caller's data is written. Each share comes as several calls, in order.
  template <class Task>
  void run_in_pieces(const Task& task) const {
    std::atomic<bool> stopped = false;
    run([&](unsigned share, std::size_t first, std::size_t length) {
      try {
        for (const std::size_t end = first + length; first < end && !stopped; first += piece) {
          if (length > piece) poll_interruption();
          task(share, first, std::min(piece, end - first));
        }
      } catch (...) {
        stopped = true;
        throw;
      }
    });
  }

  static constexpr std::size_t piece = std::size_t{1} << 18;

  unsigned threads;
  std::size_t count;
};

}  // namespace interlane::detail::cpu
