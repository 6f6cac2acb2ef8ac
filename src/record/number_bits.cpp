#include "record/number_bits.hpp"

#include <fmt/core.h>

#include <cstring>

namespace interlane::detail {

std::optional<std::uint64_t> bits_of_number(const missing_value& value, scalar kind) {
  return visit_number_type(kind, [&]<class To>(std::type_identity<To>) {
    const auto convert = [](auto given) -> std::optional<std::uint64_t> {
      const To made = convert_number<To>(given);
      if (std::is_integral_v<To> &&
          (!number_fits<To>(given) || convert_number<decltype(given)>(made) != given))
        return std::nullopt;
      std::uint64_t bits = 0;
      std::memcpy(&bits, &made, sizeof made);
      return bits;
    };
    return std::visit(convert, value);
  });
}

missing_value number_of_bits(std::uint64_t bits, scalar kind) {
  return visit_number_type(kind, [&]<class From>(std::type_identity<From>) -> missing_value {
    if constexpr (std::is_unsigned_v<From>) {
      return std::uint64_t{static_cast<From>(bits)};
    } else {
      From value;
      std::memcpy(&value, &bits, sizeof value);
      return convert_number<std::conditional_t<std::is_integral_v<From>, std::int64_t, double>>(
          value);
    }
  });
}

std::string number_text(const missing_value& value) {
  std::string text = std::visit([](auto held) { return fmt::format("{}", held); }, value);
  if (std::holds_alternative<double>(value) && text.find_first_of(".en") == std::string::npos)
    text += ".0";
  return text;
}

}  // namespace interlane::detail
