#pragma once

// The 16-bit floats, and the conversion of any number to any other, with the same result on the CPU
// and the GPU. The CPU's code has no branches, so that loops over it are vectorised.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "interlane/base/annotations.hpp"

namespace interlane {

struct f16;
struct bf16;

namespace detail {

template <class T>
concept narrow_float = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

/// bool, an integer, f16, bf16, float or double.
template <class T>
concept number = narrow_float<T> || (std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double));

/// To a float: rounds once, to nearest even. Too large gives infinity, and a NaN gives some NaN.
/// To an integer: rounds to nearest even, and clamps. A NaN gives 0. To bool: nonzero is true.
template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr To convert_number(From value);

/// What f16 and bf16 share.
template <class Narrow>
struct narrow_base {  // NOLINT(bugprone-crtp-constructor-accessibility): it must stay trivial
  std::uint16_t bits;

  INTERLANE_DETAIL_INLINE static constexpr Narrow from_bits(std::uint16_t given) {
    return __builtin_bit_cast(Narrow, given);
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define INTERLANE_DETAIL_NARROW_ASSIGNMENT(assign, operation)                                   \
  template <class Other>                                                                        \
    requires std::is_convertible_v<const Other&, float>                                         \
  INTERLANE_DETAIL_INLINE friend constexpr Narrow& operator assign(Narrow& a, const Other& b) { \
    using wide = std::conditional_t<std::is_same_v<Other, double>, double, float>;              \
    return a = Narrow(static_cast<wide>(a) operation static_cast<wide>(b));                     \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  INTERLANE_DETAIL_NARROW_ASSIGNMENT(+=, +)
  INTERLANE_DETAIL_NARROW_ASSIGNMENT(-=, -)
  INTERLANE_DETAIL_NARROW_ASSIGNMENT(*=, *)
  INTERLANE_DETAIL_NARROW_ASSIGNMENT(/=, /)
#undef INTERLANE_DETAIL_NARROW_ASSIGNMENT
};

}  // namespace detail

/// IEEE half precision, for storage: 11 significant bits, up to 65,504. Any number converts to it,
/// rounded once to nearest even. It converts to float, in which arithmetic on it is done.
/// `x.bits` has its bits, and `f16::from_bits(bits)` makes one.
struct f16 : detail::narrow_base<f16> {
  f16() = default;
  template <detail::number From>
  INTERLANE_DETAIL_INLINE constexpr f16(From value)
      : narrow_base{detail::convert_number<f16>(value).bits} {}
  INTERLANE_DETAIL_INLINE constexpr operator float() const;
};

/// bfloat16: the range of a float with 8 significant bits. It converts as f16 does.
struct bf16 : detail::narrow_base<bf16> {
  bf16() = default;
  template <detail::number From>
  INTERLANE_DETAIL_INLINE constexpr bf16(From value)
      : narrow_base{detail::convert_number<bf16>(value).bits} {}
  INTERLANE_DETAIL_INLINE constexpr operator float() const;
};

namespace detail {

template <class Float>
using float_bits = std::conditional_t<sizeof(Float) == 4, std::int32_t, std::int64_t>;

/// `condition ? a : b`. As a branch, it would take the float arithmetic behind `a` or `b` with it,
/// and GCC does not vectorise conditional arithmetic that may raise an exception.
template <class Integer>
INTERLANE_DETAIL_INLINE constexpr Integer blend(bool condition, Integer a, Integer b) {
  return static_cast<Integer>(b ^ ((a ^ b) & (Integer{0} - static_cast<Integer>(condition))));
}

template <class Integer>
inline constexpr Integer least_of = std::numeric_limits<Integer>::min();

template <class Integer>
inline constexpr Integer greatest_of = std::numeric_limits<Integer>::max();

template <class Number>
inline constexpr int digits_of = std::numeric_limits<Number>::digits;

#ifdef __CUDA_ARCH__
// One instruction, such as "cvt.rn.f16.f32", with the register classes of its result and its input.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define INTERLANE_DETAIL_CVT(name, instruction, To, to_class, From, from_class) \
  __attribute__((device)) inline To name(From value) {                          \
    To result;                                                                  \
    asm(instruction " %0, %1;" : "=" to_class(result) : from_class(value));     \
    return result;                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
INTERLANE_DETAIL_CVT(cvt_float, "cvt.f32.f16", float, "f", std::uint16_t, "h")
INTERLANE_DETAIL_CVT(cvt_f16, "cvt.rn.f16.f32", std::uint16_t, "h", float, "f")
INTERLANE_DETAIL_CVT(cvt_f16, "cvt.rn.f16.f64", std::uint16_t, "h", double, "d")
INTERLANE_DETAIL_CVT(cvt_i32, "cvt.rni.s32.f32", std::int32_t, "r", float, "f")
INTERLANE_DETAIL_CVT(cvt_i32, "cvt.rni.s32.f64", std::int32_t, "r", double, "d")
INTERLANE_DETAIL_CVT(cvt_u32, "cvt.rni.u32.f32", std::uint32_t, "r", float, "f")
INTERLANE_DETAIL_CVT(cvt_u32, "cvt.rni.u32.f64", std::uint32_t, "r", double, "d")
INTERLANE_DETAIL_CVT(cvt_i64, "cvt.rni.s64.f32", std::int64_t, "l", float, "f")
INTERLANE_DETAIL_CVT(cvt_i64, "cvt.rni.s64.f64", std::int64_t, "l", double, "d")
INTERLANE_DETAIL_CVT(cvt_u64, "cvt.rni.u64.f32", std::uint64_t, "l", float, "f")
INTERLANE_DETAIL_CVT(cvt_u64, "cvt.rni.u64.f64", std::uint64_t, "l", double, "d")
#if __CUDA_ARCH__ >= 800
INTERLANE_DETAIL_CVT(cvt_bf16, "cvt.rn.bf16.f32", std::uint16_t, "h", float, "f")
#endif
#if __CUDA_ARCH__ >= 900
INTERLANE_DETAIL_CVT(cvt_bf16, "cvt.rn.bf16.f64", std::uint16_t, "h", double, "d")
#endif
#undef INTERLANE_DETAIL_CVT
#endif

INTERLANE_DETAIL_INLINE constexpr float widen(bf16 value) {
  return __builtin_bit_cast(float, std::uint32_t{value.bits} << 16);
}

INTERLANE_DETAIL_INLINE constexpr float widen(f16 value) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) return cvt_float(value.bits);
#endif
  constexpr std::int32_t rebias = (127 - 15) << 23;
  const std::int32_t bits = value.bits;
  const std::int32_t magnitude = bits & 0x7FFF;
  const std::int32_t normal = (magnitude << 13) + rebias + blend(magnitude >= 0x7C00, rebias, 0);
  const auto subnormal = __builtin_bit_cast(std::int32_t, static_cast<float>(magnitude) * 0x1p-24F);
  return __builtin_bit_cast(
      float, blend(magnitude < 0x400, subnormal, normal) | ((bits ^ magnitude) << 16));
}

/// The NaN that the GPU's conversions give, in both formats.
inline constexpr std::uint32_t narrow_nan = 0x7FFF;

template <narrow_float To>
INTERLANE_DETAIL_INLINE constexpr To round_float(float value) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) {
    if constexpr (std::is_same_v<To, f16>) return To::from_bits(cvt_f16(value));
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<To, bf16>) return To::from_bits(cvt_bf16(value));
#endif
  }
#endif
  const auto bits = __builtin_bit_cast(std::uint32_t, value);
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7FFF'FFFF);
  // The result is made in the upper half. GCC would otherwise pack each operand to 16 bits.
  std::uint32_t rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  if constexpr (std::is_same_v<To, f16>) {
    const std::uint32_t normal = (bits - ((127U - 15) << 23) + 0xFFF + ((bits >> 13) & 1)) << 3;
    // Floats from 0.5 to 1 are as far apart as f16's subnormals, so the addition rounds.
    const std::uint32_t subnormal =
        __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) << 16;
    rounded = blend(magnitude > 0x387F'FFFF, blend(magnitude > 0x477F'FFFF, 0x7C00'0000U, normal),
                    subnormal) |
              (bits & 0x8000'0000);
  }
  return To::from_bits(
      static_cast<std::uint16_t>(blend(magnitude > 0x7F80'0000, narrow_nan << 16, rounded) >> 16));
}

/// Rounds towards zero, and sets the last bit if that lost anything. Rounding the result to fewer
/// bits then gives what rounding `value` itself would.
INTERLANE_DETAIL_INLINE constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto lost = value - static_cast<double>(nearest);
  const bool below = lost < 0;
  const bool above = lost > 0;
  const auto bits = __builtin_bit_cast(std::int32_t, nearest);
  const auto too_far = blend<std::int32_t>(bits < 0, above, below);
  return __builtin_bit_cast(float, (bits - too_far) | std::int32_t{below} | std::int32_t{above});
}

/// Likewise, for an integer that may have more bits than a double.
template <class Integer>
INTERLANE_DETAIL_INLINE constexpr double odd_double(Integer value) {
  if constexpr (sizeof(Integer) == 8) {
    constexpr Integer low = 0x7FF;
    const auto sticky = static_cast<Integer>((value | ((value & low) + low)) & ~low);
    const auto high = static_cast<Integer>(value >> 53);
    const bool exact = high == 0 || high == static_cast<Integer>(-1);
    return static_cast<double>(blend(exact, value, sticky));
  } else {
    return static_cast<double>(value);
  }
}

template <narrow_float To, class From>
INTERLANE_DETAIL_INLINE constexpr To to_narrow_float(From value) {
  if constexpr (std::is_same_v<From, double>) {
#ifdef __CUDA_ARCH__
    if (!__builtin_is_constant_evaluated()) {
      if constexpr (std::is_same_v<To, f16>) return To::from_bits(cvt_f16(value));
#if __CUDA_ARCH__ >= 900
      if constexpr (std::is_same_v<To, bf16>) return To::from_bits(cvt_bf16(value));
#endif
    }
#endif
    return round_float<To>(round_to_odd(value));
  } else if constexpr (digits_of<From> <= digits_of<float> || std::is_same_v<To, f16>) {
    // An integer that a float must round is infinite as an f16 either way.
    return round_float<To>(static_cast<float>(value));
  } else {
    return to_narrow_float<To>(odd_double(value));
  }
}

template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr bool is_too_low(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    // The least integer is even, so a tie rounds to it.
    return value < static_cast<From>(least_of<To>) - From{0.5};
  } else if constexpr (std::is_signed_v<From> &&
                       (std::is_unsigned_v<To> || sizeof(To) < sizeof(From))) {
    return value < static_cast<From>(least_of<To>);
  } else {
    return false;
  }
}

/// False for a NaN.
template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr bool is_low_enough(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    return value < static_cast<From>(greatest_of<To>) + From{0.5};
  } else if constexpr (digits_of<To> < digits_of<From>) {
    return value <= static_cast<From>(greatest_of<To>);
  } else {
    return true;
  }
}

/// False where convert_number() clamps, or turns a NaN into an integer.
template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr bool number_fits([[maybe_unused]] From value) {
  if constexpr (!std::is_integral_v<To> || std::is_same_v<To, bool>) {
    return true;
  } else if constexpr (narrow_float<From>) {
    return number_fits<To>(widen(value));
  } else {
    return is_low_enough<To>(value) > is_too_low<To>(value);  // && would branch.
  }
}

/// `value` must fit.
template <class To, class Float>
INTERLANE_DETAIL_INLINE constexpr To nearest_integer(Float value) {
  if constexpr (digits_of<To> < digits_of<Float> - 2) {
    // Floats near this one are 1 apart, so the addition rounds, and the low bits are the integer.
    constexpr auto shift = static_cast<Float>(std::int64_t{3} << (digits_of<Float> - 2));
    return static_cast<To>(__builtin_bit_cast(float_bits<Float>, value + shift));
  } else {
    const auto whole = static_cast<To>(value);
    const Float rest = value - static_cast<Float>(whole);
    const auto odd = static_cast<To>(whole & 1);
    const auto up = static_cast<To>(To{rest > Float{0.5}} | (To{rest == Float{0.5}} & odd));
    const auto down = static_cast<To>(To{rest < Float{-0.5}} | (To{rest == Float{-0.5}} & odd));
    return static_cast<To>(whole + up - down);
  }
}

template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr To to_integer(From value) {
  if constexpr (std::is_integral_v<From>) {
    const To low = is_too_low<To>(value) ? least_of<To> : static_cast<To>(value);
    return is_low_enough<To>(value) ? low : greatest_of<To>;
  } else {
#ifdef __CUDA_ARCH__
    if (!__builtin_is_constant_evaluated()) {
      // These clamp. They give 0 for a NaN only from 32 bits to 32 bits.
      if ((sizeof(To) == 8 || sizeof(From) == 8) && value != value) return 0;
      if constexpr (sizeof(To) == 8) {
        return std::is_signed_v<To> ? static_cast<To>(cvt_i64(value))
                                    : static_cast<To>(cvt_u64(value));
      } else {
        return std::is_signed_v<To> ? to_integer<To>(cvt_i32(value))
                                    : to_integer<To>(cvt_u32(value));
      }
    }
#endif
    using bits = float_bits<From>;
    const bool fits = number_fits<To>(value);
    const auto safe =
        __builtin_bit_cast(From, blend<bits>(fits, __builtin_bit_cast(bits, value), 0));
    const To limit = blend<To>(value > 0, greatest_of<To>, blend<To>(value < 0, least_of<To>, 0));
    return blend(fits, nearest_integer<To>(safe), limit);
  }
}

template <class To, class From>
INTERLANE_DETAIL_INLINE constexpr To convert_number(From value) {
  static_assert(number<To> && number<From>);
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (narrow_float<From>) {
    return convert_number<To>(widen(value));
  } else if constexpr (narrow_float<To>) {
    return to_narrow_float<To>(value);
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To>) {
    return to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class Narrow, int Digits, int MaxExponent>
struct narrow_limits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = std::is_same_v<Narrow, f16>;
  static constexpr int digits = Digits;
  static constexpr int digits10 = (Digits - 1) * 3 / 10;
  static constexpr int max_digits10 = (Digits * 3 / 10) + 2;
  static constexpr int max_exponent = MaxExponent;
  static constexpr int min_exponent = 3 - MaxExponent;
  static constexpr int max_exponent10 = MaxExponent * 3 / 10;
  static constexpr int min_exponent10 = (2 - MaxExponent) * 3 / 10;

  INTERLANE_HOST_DEVICE static constexpr Narrow min() { return power(2 - MaxExponent); }
  INTERLANE_HOST_DEVICE static constexpr Narrow max() { return beside_infinity(-1); }
  INTERLANE_HOST_DEVICE static constexpr Narrow lowest() { return beside_infinity(0x7FFF); }
  INTERLANE_HOST_DEVICE static constexpr Narrow epsilon() { return power(1 - Digits); }
  INTERLANE_HOST_DEVICE static constexpr Narrow round_error() { return power(-1); }
  INTERLANE_HOST_DEVICE static constexpr Narrow denorm_min() { return Narrow::from_bits(1); }
  INTERLANE_HOST_DEVICE static constexpr Narrow infinity() { return power(MaxExponent); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  INTERLANE_HOST_DEVICE static constexpr Narrow quiet_NaN() { return Narrow::from_bits(0x7FFF); }
  INTERLANE_HOST_DEVICE static constexpr Narrow signaling_NaN() { return beside_infinity(1); }
  // NOLINTEND(readability-identifier-naming)

 private:
  INTERLANE_HOST_DEVICE static constexpr Narrow power(int of_two) {
    return Narrow::from_bits(
        static_cast<std::uint16_t>((of_two + MaxExponent - 1) << (Digits - 1)));
  }
  INTERLANE_HOST_DEVICE static constexpr Narrow beside_infinity(int steps) {
    return Narrow::from_bits(static_cast<std::uint16_t>(infinity().bits + steps));
  }
};

}  // namespace detail

INTERLANE_DETAIL_INLINE constexpr f16::operator float() const { return detail::widen(*this); }
INTERLANE_DETAIL_INLINE constexpr bf16::operator float() const { return detail::widen(*this); }

}  // namespace interlane

template <>
struct std::numeric_limits<interlane::f16>
    : interlane::detail::narrow_limits<interlane::f16, 11, 16> {};

template <>
struct std::numeric_limits<interlane::bf16>
    : interlane::detail::narrow_limits<interlane::bf16, 8, 128> {};
