#include "json.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "interlane/io/text.hpp"

namespace interlane::cli {
namespace {

std::string json_text(const json& value) {
  if (value.is_string()) return json_string(value.get_ref<const std::string&>());
  // dump() would give a whole number, such as a count of calls, a fraction.
  if (value.is_number_float() && std::isfinite(value.get<double>()))
    return fmt::format("{}", value.get<double>());
  if (value.is_primitive()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? json_string(item.key()) + ": " : "") +
                    json_text(item.value()));
  }
  const std::string inside = fmt::format("{}", fmt::join(parts, ", "));
  return value.is_object() ? '{' + inside + '}' : '[' + inside + ']';
}

}  // namespace

std::string json_string(std::string_view bytes) {
  return json(to_utf8(bytes)).dump(-1, ' ', /*ensure_ascii=*/true);
}

double rounded(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void print_json(const json& value) { fmt::print("{}\n", json_text(value)); }

}  // namespace interlane::cli
