#pragma once

#include <string>
#include <string_view>

namespace interlane {

/// `text` with an escape like `\x1b` for each byte that a terminal would obey or hide, or that is
/// not UTF-8. Names and comments from files may hold any bytes.
std::string printable(std::string_view text);

}  // namespace interlane
