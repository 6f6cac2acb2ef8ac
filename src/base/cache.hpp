#pragma once

// The CPU's caches, lines and pages, and how to ask for a line before it is needed.

#include <unistd.h>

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

/// The bytes of one core's caches for data. The defaults serve where the system does not tell.
struct cache_sizes {
  std::size_t first = std::size_t{32} << 10;
  std::size_t second = std::size_t{1} << 20;
};

inline const cache_sizes& processor_caches() {
  static const cache_sizes caches = [] {
    cache_sizes found;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    const long first = sysconf(_SC_LEVEL1_DCACHE_SIZE);
    const long second = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (first > 0 && second > first)
      found = {static_cast<std::size_t>(first), static_cast<std::size_t>(second)};
#endif
    return found;
  }();
  return caches;
}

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
