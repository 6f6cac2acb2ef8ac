#include "interlane/base/printable.hpp"

#include <fmt/core.h>

#include "base/scanner.hpp"

namespace interlane {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes, valid] = detail::take_character(text);
    if (valid && !detail::is_invisible(code)) {
      shown += bytes;
      continue;
    }
    for (const char byte : bytes)
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return shown;
}

}  // namespace interlane
