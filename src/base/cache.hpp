#pragma once

// The CPU's cache lines and pages, and how to ask for a line before it is needed.

#include <cstddef>
#include <cstdint>

namespace interlane::detail {

[[gnu::always_inline]] inline std::uintptr_t address_of(const void* memory) {
  return reinterpret_cast<std::uintptr_t>(memory);
}

namespace cpu {

inline constexpr std::size_t line_bytes = 64;
/// The smallest that a system has.
inline constexpr std::size_t page_bytes = 4096;

/// The values are the compiler's degrees of locality.
enum class cache_level : std::uint8_t {
  first = 3,
  second = 2  ///< Its queue of misses is longer.
};

/// The address is a number, since it may lie outside any buffer.
template <cache_level Level = cache_level::second>
[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(Level));
  asm volatile("");  // GCC 12 drops calls of a function that only prefetches.
}

inline void prefetch(const std::byte* address) { prefetch(address_of(address)); }

}  // namespace cpu
}  // namespace interlane::detail
