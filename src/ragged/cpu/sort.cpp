#include "ragged/cpu/sort.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/interruption.hpp"
#include "ragged/cpu/prefetch.hpp"

namespace interlane::detail {

void window_sorter::sort(std::span<const std::uint32_t> keys, word_range range,
                         std::int32_t* to_index, std::int32_t* to_slot) {
  // With more counters than this, summing them takes longer than a second pass over the keys.
  if (range.most - range.least < 4 * keys.size()) {
    sort_by_counting(keys, range, to_index, to_slot);
  } else {
    sort_by_digits(keys, range, to_index, to_slot);
  }
}

void window_sorter::sort_by_counting(std::span<const std::uint32_t> keys, word_range range,
                                     std::int32_t* to_index, std::int32_t* to_slot) {
  constexpr std::size_t per_line = cpu::line_bytes / sizeof *to_index;
  starts_.assign(std::size_t{range.most - range.least} + 1, 0);
  std::uint32_t* const starts = starts_.data();
  const std::size_t least = range.least;
  std::size_t at = 0;
  for (; at + per_line <= keys.size(); at += per_line) {
    cpu::prefetch(address_of(to_index + at));
    cpu::prefetch(address_of(to_slot + at));
    for (std::size_t i = 0; i < per_line; ++i) ++starts[keys[at + i] - least];
  }
  for (; at < keys.size(); ++at) ++starts[keys[at] - least];
  std::exclusive_scan(starts_.rbegin(), starts_.rend(), starts_.rbegin(), std::uint32_t{0});
  // These are two loops because in a single one, each load of a counter would follow a store to
  // `to_index` whose address is not yet known.
#pragma GCC unroll 4
  for (std::size_t index = 0; index < keys.size(); ++index)
    to_slot[index] = static_cast<std::int32_t>(starts[keys[index] - least]++ - index);
#pragma GCC unroll 4
  for (std::size_t index = 0; index < keys.size(); ++index)
    to_index[index + to_slot[index]] = -to_slot[index];
}

void window_sorter::sort_by_digits(std::span<const std::uint32_t> keys, word_range range,
                                   std::int32_t* to_index, std::int32_t* to_slot) {
  constexpr unsigned most_digit_bits = 12;  // The counters then stay in the L1 cache.
  const auto key_bits = static_cast<unsigned>(std::bit_width(range.most - range.least));
  const unsigned digit_bits =
      std::min({most_digit_bits, key_bits, static_cast<unsigned>(std::bit_width(keys.size()))});
  const std::size_t digits = std::size_t{1} << digit_bits;
  items_.resize(keys.size());
  spare_.resize(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    items_[i] = std::uint64_t{range.most - keys[i]} << 32 | i;
  for (unsigned shift = 32; shift < 32 + key_bits; shift += digit_bits) {
    poll_while_writing();
    starts_.assign(digits, 0);
    for (const std::uint64_t item : items_) ++starts_[item >> shift & (digits - 1)];
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::uint32_t{0});
    for (const std::uint64_t item : items_) spare_[starts_[item >> shift & (digits - 1)]++] = item;
    items_.swap(spare_);
  }
  for (std::size_t slot = 0; slot < items_.size(); ++slot) {
    const auto index = static_cast<std::uint32_t>(items_[slot]);
    to_index[slot] = static_cast<std::int32_t>(index - slot);
    to_slot[index] = static_cast<std::int32_t>(slot - index);
  }
}

}  // namespace interlane::detail
