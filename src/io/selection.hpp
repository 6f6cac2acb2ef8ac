#pragma once

// What of a source is wanted, and in which layout. Failures are argument_error.

#include <string>
#include <vector>

#include "io/contents.hpp"

namespace interlane::detail {

/// As load_options says. An empty `tables` or `fields` leaves nothing out.
contents select_contents(contents all, const std::vector<std::string>& tables,
                         const std::vector<std::string>& fields);

/// Gives every table the layout. Of the fields that `groups` lists, each table takes those it has.
void set_layout(contents& data, const layout& rule);

}  // namespace interlane::detail
