// Loops over the records' lengths, which the compiler vectorises for the target.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::packing::HWY_NAMESPACE {

/// Returns all the differences, or-ed together. One that is negative has its upper bits set.
template <class Offset>
HWY_INLINE std::uint64_t subtract_offsets(const std::byte* HWY_RESTRICT offsets, std::size_t count,
                                          std::uint32_t* HWY_RESTRICT lengths) {
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Offset first;
    Offset end;
    std::memcpy(&first, offsets + i * sizeof first, sizeof first);
    std::memcpy(&end, offsets + (i + 1) * sizeof end, sizeof end);
    const auto length = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(first);
    lengths[i] = static_cast<std::uint32_t>(length);
    all |= length;
  }
  return all;
}

template <class Offset>
HWY_INLINE bool lengths_from(const std::byte* offsets, std::size_t count, std::uint32_t* lengths) {
  // The processor's own prefetching stops at the end of each page.
  constexpr std::size_t run = 32;
  std::uint64_t all = 0;
  for (; count >= run; count -= run, offsets += run * sizeof(Offset), lengths += run) {
    prefetch_bytes(address_of(offsets) + cpu::page_bytes, run * sizeof(Offset));
    prefetch_bytes(address_of(lengths) + cpu::page_bytes, run * sizeof *lengths);
    all |= subtract_offsets<Offset>(offsets, run, lengths);
  }
  return (all | subtract_offsets<Offset>(offsets, count, lengths)) <= UINT32_MAX;
}

inline bool lengths_from(const std::byte* offsets, scalar type, std::size_t count,
                         std::uint32_t* lengths) {
  return type == scalar::i32   ? lengths_from<std::int32_t>(offsets, count, lengths)
         : type == scalar::u32 ? lengths_from<std::uint32_t>(offsets, count, lengths)
                               : lengths_from<std::int64_t>(offsets, count, lengths);
}

HWY_INLINE std::uint32_t longest_of(const std::uint32_t* lengths, std::size_t count) {
  std::uint32_t longest = 0;
  for (std::size_t i = 0; i < count; ++i) longest = std::max(longest, lengths[i]);
  return longest;
}

inline length_totals tally(std::span<const std::uint32_t> lengths, std::uint32_t* longest_of_runs) {
  length_totals totals;
  for (const std::uint32_t length : lengths) totals.values += length;
  for (std::size_t at = 0; at < lengths.size(); at += survey_lanes) {
    const std::size_t left = lengths.size() - at;
    // A constant count needs no loop.
    const std::uint32_t longest = left >= survey_lanes ? longest_of(&lengths[at], survey_lanes)
                                                       : longest_of(&lengths[at], left);
    totals.longest = std::max(totals.longest, longest);
    *longest_of_runs++ = longest;
  }
  return totals;
}

inline std::size_t add_words(std::span<const std::uint32_t> lengths, std::uint32_t item_size,
                             std::uint32_t* HWY_RESTRICT keys) {
  // This is list_words() with no product wider than its result, so twice as many fit a vector.
  const std::uint32_t whole = item_size / 4;
  const std::uint32_t rest = item_size % 4;
  std::size_t total = 0;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    std::uint32_t words = lengths[i] * whole;
    if (rest != 0) words += lengths[i] / 4 * rest + (lengths[i] % 4 * rest + 3) / 4;
    keys[i] = std::min(keys[i], ~words) + words;
    total += words;
  }
  return total;
}

inline word_range range_of(std::span<const std::uint32_t> keys) {
  std::uint32_t least = UINT32_MAX;
  std::uint32_t most = 0;
  for (const std::uint32_t key : keys) {
    least = std::min(least, key);
    most = std::max(most, key);
  }
  return {least, most};
}

}  // namespace interlane::detail::packing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
