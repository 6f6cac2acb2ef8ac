#pragma once

// Numbers as the advisor's sentences, tables and pictures spell them.

#include <fmt/core.h>

#include <cmath>
#include <string>
#include <string_view>

namespace interlane::detail {

/// The nearest number that has only this many significant digits. `value` is positive.
inline double to_digits(double value, int digits) {
  const double exponent = digits - 1 - std::floor(std::log10(value));
  const double power = std::pow(10, std::abs(exponent));
  return exponent > 0 ? std::round(value * power) / power : std::round(value / power) * power;
}

/// Three digits, like `3.70 us` and `12.5 ms`.
inline std::string readable_time(double microseconds) {
  const char* const units[] = {"ns", "us", "ms", "s"};
  double value = microseconds * 1000;
  std::size_t unit = 0;
  for (; value >= 999.5 && unit < 3; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, units[unit]);
}

/// Like `10,000,000 records`.
inline std::string count_of_records(std::size_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits + (count == 1 ? " record" : " records");
}

inline double rounded_amount(double value) {
  return value < 9.95 ? std::round(value * 10) / 10 : std::round(value);
}

/// Like `1 sector`, `2.5 sectors` and `12 passes`.
inline std::string amount(double value, std::string_view noun) {
  const double rounded = rounded_amount(value);
  const char* ending = rounded == 1 ? "" : noun.ends_with('s') ? "es" : "s";
  return fmt::format("{:.15g} {}{}", rounded, noun, ending);
}

}  // namespace interlane::detail
