#include "interlane/io/text.hpp"
#include "io/text.hpp"

namespace interlane {

std::string in_quotes(std::string_view text) { return detail::excerpt(text); }

std::string to_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) detail::append_utf8(text, detail::take_character(bytes).code);
  return text;
}

std::optional<std::size_t> whole_number(std::string_view text) {
  const std::optional<std::size_t> number = detail::parse_count(text);
  return number < std::size_t{1} << 53 ? number : std::nullopt;
}

}  // namespace interlane
