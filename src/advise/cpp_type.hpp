#pragma once

#include <string>
#include <string_view>

#include "interlane/layout/layout.hpp"

namespace interlane::detail {

/// Throws argument_error unless this can only be a type's name, like `sim::Vec<float, 3>`.
void check_type_name(std::string_view name);

/// The container for a struct of this name in a layout. A field whose name is no C++ identifier
/// gets one with underscores.
std::string cpp_type_of(const schema& record, const layout& rule, std::string_view type_name);

}  // namespace interlane::detail
