#include "io/flat_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/text.hpp"

namespace interlane::detail {
namespace {

std::string fault_in_line(std::string_view text, std::size_t bytes_read) {
  const std::string_view before = text.substr(0, std::max<std::size_t>(bytes_read, 1) - 1);
  const std::string_view line = text.substr(before.rfind('\n') + 1);
  return fmt::format("line {} ({}) is not valid JSON", std::ranges::count(before, '\n') + 1,
                     excerpt(line.substr(0, line.find_first_of("\r\n"))));
}

}  // namespace

flat_json parse_flat_json(std::string_view text) {
  flat_json members;
  nlohmann::json parsed;
  try {
    parsed = nlohmann::json::parse(text.begin(), text.end());
  } catch (const nlohmann::json::parse_error& fault) {
    members.fault = fault_in_line(text, fault.byte);
  } catch (const nlohmann::json::out_of_range&) {
    members.fault = "a number is too large";
  }
  if (!parsed.is_object()) return members;
  for (const auto& [key, value] : parsed.get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_string()) members.strings[key] = value.get<std::string>();
    if (value.is_number()) members.numbers[key] = value.get<double>();
  }
  return members;
}

}  // namespace interlane::detail
