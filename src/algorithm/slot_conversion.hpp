#pragma once

#include <cstddef>

#include "algorithm/page_sorter.hpp"
#include "algorithm/slot_plan.hpp"

namespace interlane::detail {

/// Runs both passes of a slot_plan.
void convert_by_slots(const slot_plan& slots, const slot_sides& sides, std::size_t count,
                      std::byte* block, std::byte* scratch, const block_worker& worker,
                      page_sorter& sorter);

}  // namespace interlane::detail
