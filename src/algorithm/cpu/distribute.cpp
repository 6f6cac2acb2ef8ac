#include "algorithm/cpu/distribute.hpp"

#include <utility>
#include <vector>

#include "algorithm/cpu/move.hpp"

namespace interlane::detail::cpu {

bool distribute_records(const routing& routes, const records& from, const number_list& bins,
                        const records& to, std::span<std::size_t> offsets, unsigned thread_limit) {
  const shares parts(bins.count, thread_limit);
  // Negative numbers, which are read without their sign, count as this bin too.
  const std::size_t outside =
      bins.code.sign == 0 ? offsets.size() - 1 : std::min(offsets.size() - 1, bins.code.sign);
  // Each thread counts in lines of its own.
  const std::size_t pitch = offsets.size() + 16;
  std::vector<std::size_t> counts(pitch * parts.threads);
  parts.run([&](unsigned share, std::size_t first, std::size_t count) {
    // Neighbours mostly share a bin, and would wait for each other at a single counter.
    constexpr std::size_t ways = 8;
    std::vector<std::size_t> tallies((outside + 1) * ways);
    const auto tally = [outside, all = tallies.data()](std::size_t, std::size_t size,
                                                       const number_batch& bits) {
      for (std::size_t i = 0; i < size; ++i) ++all[std::min(bits[i], outside) * ways + i % ways];
    };
    for_each_batch(bins, first, count, tally);
    for (std::size_t i = 0; i < tallies.size(); ++i) counts[share * pitch + i / ways] += tallies[i];
  });
  std::size_t total = 0;
  for (std::size_t bin = 0; bin < offsets.size(); ++bin) {
    offsets[bin] = total;
    for (std::size_t at = bin; at < counts.size(); at += pitch)
      total += std::exchange(counts[at], total);
  }
  if (offsets[outside] != total) return false;

  const mover steps(routes, true, false, bins.count);
  parts.run([&](unsigned share, std::size_t first, std::size_t count) {
    std::size_t* next = &counts[share * pitch];
    const auto take_places = [&bins, next](std::size_t at, std::size_t size, number_batch& out) {
      read_numbers(bins, at, size, out);
      for (std::size_t i = 0; i < size; ++i) out[i] = next[out[i]]++;
    };
    steps.run(from, {}, to, take_places, first, count);
  });
  return true;
}

}  // namespace interlane::detail::cpu
