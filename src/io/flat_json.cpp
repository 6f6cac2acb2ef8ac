#include "io/flat_json.hpp"

#include <nlohmann/json.hpp>

namespace interlane::detail {

flat_json parse_flat_json(std::string_view text) {
  const auto parsed = nlohmann::json::parse(text.begin(), text.end(), nullptr, false);
  flat_json members;
  if (!parsed.is_object()) return members;
  for (const auto& [key, value] : parsed.get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_string()) members.strings[key] = value.get<std::string>();
    if (value.is_number()) members.numbers[key] = value.get<double>();
  }
  return members;
}

}  // namespace interlane::detail
