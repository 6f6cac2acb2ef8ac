#pragma once

// Arrow's bitmaps as bytes.

#include <cstddef>
#include <span>

namespace interlane::detail {

/// Which of `count` values are not null, from bit `first` on. Without `bits` all are null.
struct validity {
  const std::byte* bits;
  std::size_t first;
  std::size_t count;
};

/// Writes a bool for each bit.
void expand_bits(const std::byte* bits, std::size_t first, std::span<std::byte> bools);

/// Sets the bools of the nulls, and leaves the others. Each value has an equal share of `mask`.
void mark_nulls(const validity& values, std::span<std::byte> mask);

}  // namespace interlane::detail
