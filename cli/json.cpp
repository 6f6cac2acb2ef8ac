#include "json.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/text.hpp"

namespace interlane::cli {
namespace {

std::string json_text(const json& value) {
  if (value.is_string()) return detail::json_string(value.get_ref<const std::string&>());
  // dump() would give a whole number, such as a count of calls, a fraction.
  if (value.is_number_float() && std::isfinite(value.get<double>()))
    return fmt::format("{}", value.get<double>());
  if (value.is_primitive()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? detail::json_string(item.key()) + ": " : "") +
                    json_text(item.value()));
  }
  const std::string inside = detail::join(parts, ", ");
  return value.is_object() ? '{' + inside + '}' : '[' + inside + ']';
}

}  // namespace

double rounded(double value, int digits) {
  return detail::parse_real(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

void print_json(const json& value) { fmt::print("{}\n", json_text(value)); }

}  // namespace interlane::cli
