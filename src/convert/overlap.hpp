#pragma once

#include <cstddef>

#include "convert/routes.hpp"
#include "interlane/convert/convert.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

/// Throws argument_error if `count` records of the destination could share a byte with each other
/// or with the source. CUDA gives host and device memory different addresses, so one test serves.
void check_apart(const routing& routes, const records& from, const records& to, std::size_t count);

/// The same for the destination alone.
void check_distinct(const shared_geometry& shape, const records& to, std::size_t count);

}  // namespace interlane::detail
