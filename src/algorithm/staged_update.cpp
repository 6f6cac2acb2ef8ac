#include "interlane/algorithm/staged_update.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace interlane::detail {
namespace {

template <class Bits>
Bits staged_value(const std::byte* column, std::size_t i) {
  Bits bits;
  std::memcpy(&bits, column + i * sizeof bits, sizeof bits);
  return bits;
}

template <class Bits>
std::size_t count_unchanged(const std::byte* differences, std::size_t count) {
  // The counter is as wide as what it compares, and SSE2 compares at most 32 bits.
  using lane = std::conditional_t<sizeof(Bits) == 8, std::uint32_t, Bits>;
  constexpr unsigned high = 8 * (sizeof(Bits) - sizeof(lane));
  lane unchanged = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Bits bits = staged_value<Bits>(differences, i);
    unchanged = static_cast<lane>(unchanged + (static_cast<lane>(bits | bits >> high) == 0));
  }
  return unchanged;
}

template <class Bits>
void store_staged_as(const staged_column column, std::size_t first, std::size_t count) {
  constexpr std::size_t size = sizeof(Bits);
  const std::size_t unchanged = count_unchanged<Bits>(column.differences, count);
  if (unchanged == count) return;
  const std::size_t record = column.first + first;
  const std::ptrdiff_t stride = column.stride;
  std::byte* tile =
      column.start + static_cast<std::ptrdiff_t>(record / column.width) * column.tile_stride;
  std::size_t lane = record % column.width;
  for (std::size_t i = 0; i < count; tile += column.tile_stride, lane = 0) {
    const std::size_t end = column.width == 1 ? count : std::min(count, i + column.width - lane);
    std::byte* to = tile + static_cast<std::ptrdiff_t>(lane) * stride;
    if (unchanged == 0 && stride == size) {
      std::memcpy(to, column.values + i * size, (end - i) * size);
      i = end;
    } else if (unchanged == 0) {
      for (; i < end; ++i, to += stride) std::memcpy(to, column.values + i * size, size);
    } else {
      std::byte discarded[size];
      for (; i < end; ++i, to += stride) {
        // A choice of address costs less than a branch that cannot be predicted.
        std::byte* const places[] = {discarded, to};
        const bool changed = staged_value<Bits>(column.differences, i) != 0;
        std::memcpy(places[changed], column.values + i * size, size);
      }
    }
  }
  std::memset(column.differences, 0, count * size);
}

}  // namespace

void store_staged(const staged_column& column, std::size_t first, std::size_t count) noexcept {
  switch (column.size) {
    case 1: return store_staged_as<std::uint8_t>(column, first, count);
    case 2: return store_staged_as<std::uint16_t>(column, first, count);
    case 4: return store_staged_as<std::uint32_t>(column, first, count);
    default: return store_staged_as<std::uint64_t>(column, first, count);
  }
}

}  // namespace interlane::detail
