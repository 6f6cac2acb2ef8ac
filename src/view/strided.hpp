#pragma once

#include <vector>

#include "view/storage.hpp"

namespace interlane::detail {

/// A view of memory described by a pointer and a stride for each field or each leaf. Leaves that
/// interleave with one stride become one group, so the engine sees a user's structs as structs.
dynamic_view describe(const schema& record, const std::vector<strided>& parts, std::size_t count,
                      device where);

}  // namespace interlane::detail
