#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "interlane/record/schema.hpp"
#include "record/value_change.hpp"

namespace interlane::detail {

/// The messages are made out of line, since the functions below run for each number of a file.
[[noreturn]] void fail_number_type(const leaf_type& type, const std::string& name);
[[noreturn]] void fail_index_type(const leaf_type& type, const std::string& name);
[[noreturn]] void fail_negative_index(std::int64_t index, const std::string& name);

/// Calls `use(Number())` with the C++ type of an integer, `f32` or `f64`. `name` is for the error.
template <class Use>
auto with_number_type(const leaf_type& type, const std::string& name, const Use& use) {
  if (type.order != std::endian::native) fail_number_type(type, name);
  // NOLINTBEGIN(bugprone-branch-clone): the types differ
  switch (type.kind) {
    case scalar::i8: return use(std::int8_t());
    case scalar::i16: return use(std::int16_t());
    case scalar::i32: return use(std::int32_t());
    case scalar::i64: return use(std::int64_t());
    case scalar::u8: return use(std::uint8_t());
    case scalar::u16: return use(std::uint16_t());
    case scalar::u32: return use(std::uint32_t());
    case scalar::u64: return use(std::uint64_t());
    case scalar::f32: return use(float());
    case scalar::f64: return use(double());
    default: fail_number_type(type, name);
  }
  // NOLINTEND(bugprone-branch-clone)
}

/// Number `i` of an array. A long double holds each of the types exactly, on x86-64 and Arm.
inline long double number_at(const std::byte* array, const leaf_type& type, std::size_t i,
                             const std::string& name) {
  return with_number_type(type, name, [&](auto value) -> long double {
    std::memcpy(&value, array + i * sizeof value, sizeof value);
    return value;
  });
}

/// Throws argument_error unless number `i` is an integer from 0 up.
inline std::uint64_t index_at(const std::byte* array, const leaf_type& type, std::size_t i,
                              const std::string& name) {
  if (!is_integer(type.kind)) fail_index_type(type, name);
  return with_number_type(type, name, [&](auto value) {
    std::memcpy(&value, array + i * sizeof value, sizeof value);
    if (value != 0 && !(value > 0)) fail_negative_index(static_cast<std::int64_t>(+value), name);
    return static_cast<std::uint64_t>(+value);
  });
}

}  // namespace interlane::detail
