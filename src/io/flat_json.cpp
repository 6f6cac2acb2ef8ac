#include "io/flat_json.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/json.hpp"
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
  const json_document parsed(text);
  if (const auto& fault = parsed.fault()) {
    members.fault =
        fault->number_too_large ? "a number is too large" : fault_in_line(text, fault->bytes_read);
    return members;
  }
  const auto* object = parsed.root().as<json_value::object>();
  if (object == nullptr) return members;
  for (const auto& [key, value] : *object) {
    if (const auto* string = value->as<std::string>()) members.strings[key] = *string;
    if (const auto* real = value->as<double>()) members.numbers[key] = *real;
    if (const auto* whole = value->as<std::uint64_t>())
      members.numbers[key] = static_cast<double>(*whole);
  }
  return members;
}

}  // namespace interlane::detail
