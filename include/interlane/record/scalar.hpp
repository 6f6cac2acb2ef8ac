#pragma once

// The one table of the scalar types: their sizes, and their names here and in other formats.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace interlane {

/// What a leaf's bits are. `bytes` is opaque: any size, moved whole.
enum class scalar { i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, boolean, bytes };

/// The kind of number that a scalar type holds, whatever its size.
enum class scalar_family { signed_integer, unsigned_integer, floating, boolean, opaque };

/// A name is empty where that format has no such type.
struct scalar_traits {
  scalar kind;
  scalar_family family;
  std::size_t size;  ///< Also the alignment. It is 1 for `bytes`, whose leaves have their own.
  std::uint64_t infinity;  ///< The bits of a float's infinity, or 0.
  std::string_view name;   ///< In record text.
  std::string_view numpy;  ///< Without the mark of byte order.
  std::string_view safetensors;
  std::string_view ply;
  std::string_view arrow;  ///< The format string of the C data interface.
};

/// In the order of `scalar`.
inline constexpr scalar_traits scalar_table[] = {
    {scalar::i8, scalar_family::signed_integer, 1, 0, "i8", "i1", "I8", "char", "c"},
    {scalar::i16, scalar_family::signed_integer, 2, 0, "i16", "i2", "I16", "short", "s"},
    {scalar::i32, scalar_family::signed_integer, 4, 0, "i32", "i4", "I32", "int", "i"},
    {scalar::i64, scalar_family::signed_integer, 8, 0, "i64", "i8", "I64", "", "l"},
    {scalar::u8, scalar_family::unsigned_integer, 1, 0, "u8", "u1", "U8", "uchar", "C"},
    {scalar::u16, scalar_family::unsigned_integer, 2, 0, "u16", "u2", "U16", "ushort", "S"},
    {scalar::u32, scalar_family::unsigned_integer, 4, 0, "u32", "u4", "U32", "uint", "I"},
    {scalar::u64, scalar_family::unsigned_integer, 8, 0, "u64", "u8", "U64", "", "L"},
    {scalar::f16, scalar_family::floating, 2, 0x7C00, "f16", "f2", "F16", "", "e"},
    {scalar::bf16, scalar_family::floating, 2, 0x7F80, "bf16", "", "BF16", "", ""},
    {scalar::f32, scalar_family::floating, 4, 0x7F80'0000, "f32", "f4", "F32", "float", "f"},
    {scalar::f64, scalar_family::floating, 8, 0x7FF0ULL << 48, "f64", "f8", "F64", "double", "g"},
    {scalar::boolean, scalar_family::boolean, 1, 0, "bool", "b1", "BOOL", "", "b"},
    {scalar::bytes, scalar_family::opaque, 1, 0, "bytes", "", "", "", ""},
};

/// The row of `scalar_table` for this type.
constexpr const scalar_traits& traits_of(scalar kind) {
  return scalar_table[static_cast<std::size_t>(kind)];
}

/// The type with this name in one column of the table, as in `scalar_named("F32",
/// &scalar_traits::safetensors)`.
constexpr std::optional<scalar> scalar_named(
    std::string_view name, std::string_view scalar_traits::* column = &scalar_traits::name) {
  for (const scalar_traits& row : scalar_table) {
    if (!name.empty() && row.*column == name) return row.kind;
  }
  return std::nullopt;
}

}  // namespace interlane
