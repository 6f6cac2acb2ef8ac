#pragma once

// For programs that show what files hold. Names and comments in files are bytes in no promised
// encoding; printable() makes them safe for a terminal.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace interlane {

/// The start of `text` as the library's messages show it: in double quotes, with escapes.
std::string in_quotes(std::string_view text);

/// Valid UTF-8, in which any other byte is read as Latin-1.
std::string to_utf8(std::string_view bytes);

/// A count as files and options write it, like `4096` or `1e7`, below 2^53. Nothing for other text,
/// and for `10.000`, which to some is ten thousand.
std::optional<std::size_t> whole_number(std::string_view text);

}  // namespace interlane
