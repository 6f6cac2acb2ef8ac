#pragma once

#include <string_view>

namespace interlane::detail {

/// Throws argument_error unless this can only be a type's name, like `sim::Vec<float, 3>`.
void check_type_name(std::string_view name);

}  // namespace interlane::detail
