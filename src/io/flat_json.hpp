#pragma once

#include <map>
#include <string>
#include <string_view>

namespace interlane::detail {

/// The members of a JSON object that are strings or numbers.
struct flat_json {
  std::map<std::string, std::string> strings;
  std::map<std::string, double> numbers;
  /// Where the text stops being JSON, for a message. Empty if it never does.
  std::string fault;
};

/// Text that is no JSON object has no members.
flat_json parse_flat_json(std::string_view text);

}  // namespace interlane::detail
