#pragma once

// Numbers whose type is known only at run time.

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "interlane/record/field_change.hpp"
#include "interlane/record/numbers.hpp"

namespace interlane::detail {

/// Calls `visit` with a std::type_identity of a scalar's C++ type. `kind` is not `bytes`.
template <class Visit>
constexpr decltype(auto) visit_number_type(scalar kind, const Visit& visit) {
  switch (kind) {
    case scalar::i8: return visit(std::type_identity<std::int8_t>());
    case scalar::i16: return visit(std::type_identity<std::int16_t>());
    case scalar::i32: return visit(std::type_identity<std::int32_t>());
    case scalar::i64: return visit(std::type_identity<std::int64_t>());
    case scalar::u8: return visit(std::type_identity<std::uint8_t>());
    case scalar::u16: return visit(std::type_identity<std::uint16_t>());
    case scalar::u32: return visit(std::type_identity<std::uint32_t>());
    case scalar::u64: return visit(std::type_identity<std::uint64_t>());
    case scalar::f16: return visit(std::type_identity<f16>());
    case scalar::bf16: return visit(std::type_identity<bf16>());
    case scalar::f32: return visit(std::type_identity<float>());
    case scalar::f64: return visit(std::type_identity<double>());
    default: return visit(std::type_identity<bool>());
  }
}

/// Rounded to a float type. Nothing if an integer type or bool does not hold it exactly.
std::optional<std::uint64_t> bits_of_number(const missing_value& value, scalar kind);

/// The number that the low bits are, as the widest type of its family.
missing_value number_of_bits(std::uint64_t bits, scalar kind);

/// Text that reads back as the same number. That of a float never looks like an integer's.
std::string number_text(const missing_value& value);

}  // namespace interlane::detail
