#pragma once

#include <cstddef>

namespace interlane {

/// What a leaf's bits mean. `bytes` is opaque: any size, moved whole.
enum class scalar { i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, boolean, bytes };

/// The type of one leaf.
struct leaf_type {
  scalar kind;
  std::size_t size;
  std::size_t alignment;

  /// A number or a bool, aligned to its size.
  static constexpr leaf_type of(scalar kind) {
    switch (kind) {
      case scalar::i16:
      case scalar::u16:
      case scalar::f16:
      case scalar::bf16: return {kind, 2, 2};
      case scalar::i32:
      case scalar::u32:
      case scalar::f32: return {kind, 4, 4};
      case scalar::i64:
      case scalar::u64:
      case scalar::f64: return {kind, 8, 8};
      default: return {kind, 1, 1};
    }
  }

  static constexpr leaf_type bytes(std::size_t size, std::size_t alignment = 1) {
    return {scalar::bytes, size, alignment};
  }

  friend constexpr bool operator==(const leaf_type&, const leaf_type&) = default;
};

}  // namespace interlane
