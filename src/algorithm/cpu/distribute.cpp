#include "algorithm/cpu/distribute.hpp"

#include <utility>
#include <vector>

#include "algorithm/cpu/move.hpp"

namespace interlane::detail::cpu {

void distribute_records(const routing& routes, const records& from, const number_list& bins,
                        const records& to, std::span<std::size_t> offsets, unsigned thread_limit) {
  const shares parts(bins.count, thread_limit);
  // Each thread counts in lines of its own.
  const std::size_t pitch = offsets.size() + 16;
  std::vector<std::size_t> counts(pitch * parts.threads);
  parts.run([&](unsigned share, std::size_t first, std::size_t count) {
    std::size_t* mine = &counts[share * pitch];
    for_each_batch(bins, first, count, [mine](std::size_t, std::size_t size, number_batch& bits) {
      for (std::size_t i = 0; i < size; ++i) ++mine[bits[i]];
    });
  });
  std::size_t total = 0;
  for (std::size_t bin = 0; bin < offsets.size(); ++bin) {
    offsets[bin] = total;
    for (std::size_t at = bin; at < counts.size(); at += pitch)
      total += std::exchange(counts[at], total);
  }
  parts.run([&](unsigned share, std::size_t first, std::size_t count) {
    std::size_t* next = &counts[share * pitch];
    number_batch sources;
    for_each_batch(bins, first, count, [&](std::size_t at, std::size_t size, number_batch& bits) {
      for (std::size_t i = 0; i < size; ++i) bits[i] = next[bits[i]]++;
      read_numbers(in_order, at, size, sources);
      move_batch(routes, from, sources, to, bits, size);
    });
  });
}

}  // namespace interlane::detail::cpu
