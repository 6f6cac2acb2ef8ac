#include "io/flat_json.hpp"

#include "io/json.hpp"

namespace interlane::detail {

flat_json parse_flat_json(std::string_view text) {
  flat_json members;
  const json_document parsed(text);
  if (parsed.fault() || !parsed.root().as<json_value::object>()) return members;
  for (const auto& [key, value] : *parsed.root().as<json_value::object>()) {
    if (const auto* string = value->as<std::string>()) members.strings[key] = *string;
    if (const auto* real = value->as<double>()) members.numbers[key] = *real;
    if (const auto* whole = value->as<std::uint64_t>())
      members.numbers[key] = static_cast<double>(*whole);
  }
  return members;
}

}  // namespace interlane::detail
