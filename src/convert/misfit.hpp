#pragma once

// The engines tell only that some value does not fit. This finds which, for the error's message.

#include <cstddef>
#include <span>

#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

/// Throws value_error for the first record that has such a value. `chunk` holds the source's values
/// in host memory, where `staged` says, and starts with record `first`.
[[noreturn]] void refuse_first_misfit(const routing& routes, std::span<const route> staged,
                                      const records& chunk, std::size_t count, std::size_t first);

}  // namespace interlane::detail
