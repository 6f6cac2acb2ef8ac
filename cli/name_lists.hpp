#pragma once

#include <string>
#include <vector>

namespace interlane::cli {

/// The names in lists like `x, red channel,"a,b"`, without the white space around them. Bad text is
/// a usage_error.
std::vector<std::string> split_names(const std::vector<std::string>& lists);

}  // namespace interlane::cli
