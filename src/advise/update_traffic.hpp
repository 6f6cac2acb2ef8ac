#pragma once

// The traffic of a kernel whose function runs through update or generate, on records in `aos`.

#include <optional>

#include "advise/traffic.hpp"

namespace interlane::detail {

/// Whether the kernel writes whole records and reads none, as generate does.
bool only_generates(const schema& record, const kernel_use& kernel);

/// Every written leaf is taken to change. Nothing for a kernel that picks records at random or
/// writes none, and for a struct so large that each thread stores its own in any case.
std::optional<traffic> traffic_through_update(const schema& record, const kernel_use& kernel);

}  // namespace interlane::detail
