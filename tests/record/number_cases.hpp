#pragma once

// Inputs for the conversions between numbers, and their oracle, which computes in long double.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "interlane/record/numbers.hpp"

namespace interlane::test {

/// Has every value of every number type, where it has 64 significant bits.
using exact = long double;

template <class Visit>
void for_each_number_type(Visit visit) {
  [&]<class... Numbers>(Numbers... each) { (visit(each), ...); }(
      bool{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{},
      std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, f16{}, bf16{}, float{}, double{});
}

struct float_format {
  int fraction_bits;
  int bias;
};

template <class Float>
inline constexpr float_format format_of = std::is_same_v<Float, f16>     ? float_format{10, 15}
                                          : std::is_same_v<Float, bf16>  ? float_format{7, 127}
                                          : std::is_same_v<Float, float> ? float_format{23, 127}
                                                                         : float_format{52, 1023};

inline exact decoded(unsigned bits, float_format format) {
  const int exponent = static_cast<int>((bits & 0x7FFF) >> format.fraction_bits);
  const exact fraction =
      std::ldexp(static_cast<exact>(bits % (1U << format.fraction_bits)), -format.fraction_bits);
  exact size = std::ldexp(fraction + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - format.bias);
  if (exponent > 2 * format.bias) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

template <class Number>
exact value_of(Number number) {
  if constexpr (std::is_class_v<Number>) {
    return decoded(number.bits, format_of<Number>);
  } else {
    return static_cast<exact>(number);
  }
}

inline exact rounded(exact value, float_format format) {
  if (!std::isfinite(value) || value == 0) return value;
  const int unit = std::max(std::ilogb(value), 1 - format.bias) - format.fraction_bits;
  const exact near = std::ldexp(std::rint(std::ldexp(value, -unit)), unit);
  return near != 0 && std::ilogb(near) > format.bias ? near * INFINITY : near;
}

/// Each value where some type's rounding changes or its range ends, the nearest `From` on either
/// side of it, and random bits.
template <class From>
std::vector<From> hard_numbers() {
  std::vector<From> made;
  if constexpr (std::is_same_v<From, bool>) {
    made = {false, true};
  } else if constexpr (sizeof(From) <= 2) {
    for (unsigned bits = 0; bits < 1U << (8 * sizeof(From)); ++bits) {
      if constexpr (std::is_class_v<From>) {
        made.push_back(From::from_bits(static_cast<std::uint16_t>(bits)));
      } else {
        made.push_back(static_cast<From>(bits));
      }
    }
  } else {
    using limits = std::numeric_limits<From>;
    const auto around = [&](exact size) {
      for (const exact edge : {size, -size}) {
        if constexpr (std::is_integral_v<From>) {
          if (edge <= static_cast<exact>(limits::min()) ||
              edge >= static_cast<exact>(limits::max()))
            continue;
          const auto near = static_cast<From>(edge);
          made.insert(made.end(), {near - 1, near, near + 1});
        } else {
          const auto near = static_cast<From>(edge);
          made.insert(made.end(), {std::nextafter(near, -limits::infinity()), near,
                                   std::nextafter(near, limits::infinity())});
        }
      }
    };
    for (const float_format format : {format_of<f16>, format_of<bf16>}) {
      // Both ends of each binade, where ties go up and down and carry into the exponent.
      for (unsigned bits = 0; std::isfinite(decoded(bits + 1, format)); ++bits) {
        if ((bits + 3) % 128 < 6) around((decoded(bits, format) + decoded(bits + 1, format)) / 2);
      }
      around(std::ldexp(2 - std::ldexp(1.0L, -format.fraction_bits - 1), format.bias));
    }
    for (int power = -152; power <= 128; ++power) {
      const exact base = std::ldexp(1.0L, power);
      for (const exact step : {-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5}) around(base + step);
      for (const int bit : {-24, -53}) around(base + std::ldexp(base, bit));
    }
    made.insert(made.end(), {limits::lowest(), limits::max(), limits::infinity(),
                             limits::quiet_NaN(), limits::signaling_NaN(), limits::denorm_min()});
    std::mt19937_64 random(16);
    for (int i = 0; i < 4000; ++i) {
      const std::uint64_t bits = random();
      std::memcpy(&made.emplace_back(), &bits, sizeof(From));
    }
  }
  return made;
}

template <class To>
struct converted_number {
  To value;
  bool fits;
};

template <class To, class From>
INTERLANE_HOST_DEVICE converted_number<To> convert_and_check(From value) {
  return {detail::convert_number<To>(value), detail::number_fits<To>(value)};
}

template <class To>
converted_number<exact> expected_number(exact value) {
  if constexpr (std::is_same_v<To, bool>) {
    return {value == 0 ? 0.0L : 1.0L, true};
  } else if constexpr (std::is_integral_v<To>) {
    if (std::isnan(value)) return {0, false};
    const exact whole = std::rint(value) + 0;  // No -0.
    const exact kept =
        std::clamp<exact>(whole, std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
    return {kept, kept == whole};
  } else {
    return {rounded(value, format_of<To>), true};
  }
}

/// `convert(To(), inputs)` gives a vector of convert_and_check<To>() of each input.
template <class Convert>
void expect_every_conversion(Convert convert) {
  if (std::numeric_limits<exact>::digits < 64) GTEST_SKIP() << "long double has under 64 bits";
  for_each_number_type([&]<class From>(From) {
    const std::vector<From> inputs = hard_numbers<From>();
    for_each_number_type([&]<class To>(To kind) {
      const std::vector<converted_number<To>> results = convert(kind, inputs);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const exact input = value_of<From>(inputs[i]);
        const auto [value, fits] = expected_number<To>(input);
        const exact got = value_of(results[i].value);
        const bool same = std::isnan(value)
                              ? std::isnan(got)
                              : got == value && std::signbit(got) == std::signbit(value);
        if (same && fits == results[i].fits) continue;
        ADD_FAILURE() << typeid(From).name() << " to " << typeid(To).name() << ": "
                      << testing::PrintToString(input) << " gave " << got << ", not " << value
                      << "; fits: " << results[i].fits;
        break;
      }
    });
  });
}

}  // namespace interlane::test
