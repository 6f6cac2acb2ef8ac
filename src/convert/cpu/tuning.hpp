#pragma once

// What streaming does differently from one processor to another.

#include <cstddef>

namespace interlane::detail::cpu {

/// Two images this large and the source's block still fit a second-level cache of 1 MB. Only a
/// tuning's `column_block_bytes` goes beyond it.
inline constexpr std::size_t largest_block_bytes = std::size_t{256} << 10;

struct stream_tuning {
  /// The limits on a streamed block that is lengthened for leaves of 1 or 2 bytes: the first for a
  /// transposition with one group on each side, the second for any other conversion.
  std::size_t tile_block_bytes;
  std::size_t column_block_bytes;
  /// The most bytes that are prefetched at a time from a source with many columns.
  std::size_t stretch_bytes;
  /// Whether a store that lies in two pages waits for every streamed store before it.
  bool split_stores_stall;
};

inline constexpr stream_tuning usual_tuning{.tile_block_bytes = std::size_t{32} << 10,
                                            .column_block_bytes = largest_block_bytes,
                                            .stretch_bytes = std::size_t{128} << 10,
                                            .split_stores_stall = false};

/// Zen 3 has small first- and second-level caches, and a fast third. A split store stalls it for
/// half as long as copying the page takes.
inline constexpr stream_tuning zen3_tuning{.tile_block_bytes = std::size_t{8} << 10,
                                           .column_block_bytes = std::size_t{512} << 10,
                                           .stretch_bytes = std::size_t{512} << 10,
                                           .split_stores_stall = true};

inline const stream_tuning& processor_tuning() {
#ifdef __x86_64__
  __builtin_cpu_init();  // The caller may be a static constructor.
  // GCC 12.2 gives Zen 4 the same name, but only Zen 4 has AVX-512.
  if (__builtin_cpu_is("znver3") && !__builtin_cpu_supports("avx512f")) return zen3_tuning;
#endif
  return usual_tuning;
}

}  // namespace interlane::detail::cpu
