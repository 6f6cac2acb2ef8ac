#include "io/hints.hpp"

#include <fmt/core.h>

#include <array>

namespace interlane::detail {

hinted_text operator+(hinted_text first, const hinted_text& second) {
  for (const option_hint& next : second.hints)
    first.hints.emplace_back(next).at += first.text.size();
  first.text += second.text;
  return first;
}

hinted_text hint(file_option option, std::string_view value) {
  // In the order of `file_option`.
  constexpr std::array members = {"load_options::record", "load_options::fields",
                                  "load_options::tables", "load_options::format",
                                  "save_options::format"};
  hinted_text made = members.at(static_cast<std::size_t>(option));
  if (!value.empty()) {
    made.text += option == file_option::record || option == file_option::fields
                     ? fmt::format(" = \"{}\"", value)
                     : fmt::format(" = file_format::{}", value);
  }
  made.hints.push_back({option, value, 0, made.text.size()});
  return made;
}

void refuse_field(const std::string& cause, const std::string& other, bool may_cast) {
  const char* cast =
      may_cast ? "name another type (with stored= in a selection that is written back), " : "";
  fail_with(fmt::format("{}; {}leave it out with ", cause, cast) + hint(file_option::fields) +
            fmt::format(", or write a {} file", other));
}

}  // namespace interlane::detail
