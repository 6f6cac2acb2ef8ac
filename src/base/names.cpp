#include "base/names.hpp"

#include <fmt/core.h>

#include "base/scanner.hpp"

namespace interlane::detail {

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string list_some(const std::vector<std::string>& names,
                      std::string (*spell)(std::string_view)) {
  constexpr std::size_t most = 12;
  std::vector<std::string> shown(std::min(most, names.size()));
  std::transform(names.begin(), names.begin() + shown.size(), shown.begin(), spell);
  if (names.size() > most) {
    return fmt::format("{} and {} more", join(shown, ", "), names.size() - most);
  }
  return names.empty() ? "none" : join(shown, ", ");
}

std::string list_names(const std::vector<std::string>& names) { return list_some(names, excerpt); }

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace interlane::detail
