#pragma once

#include <cstddef>

#include "interlane/device/threads.hpp"

namespace interlane::detail {

/// Calls `task(first, size)` on chunks that cover `count` items. Threads take them as they come
/// free, so one that starts late or shares its core delays little. Once a task has thrown, the
/// chunks under way finish and no others start.
void run_chunks(unsigned threads, std::size_t count, std::size_t chunk,
                function_ref<void(std::size_t, std::size_t)> task);

}  // namespace interlane::detail
