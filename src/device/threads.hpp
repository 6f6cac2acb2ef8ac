#pragma once

#include <cstddef>

#include "base/function_ref.hpp"

namespace interlane::detail {

/// How many cores the calling thread may run on, or fewer if a cgroup's quota grants less.
unsigned available_threads();

/// How many threads a pass over `bytes` deserves. `limit` is the caller's, or 0 for every core.
unsigned threads_for(std::size_t bytes, unsigned limit);

/// Calls `task(0)` to `task(threads - 1)` on the caller and on pooled threads, and waits for them.
/// The calls must not wait for each other: on a busy pool some run in turn. Rethrows the first
/// exception, and has none of its own: without memory or threads the caller takes more turns. Safe
/// from several threads at once, and in a forked child. Every call has the caller's affinity,
/// priority and floating-point settings.
void run_parallel(unsigned threads, function_ref<void(unsigned)> task);

/// Calls `task(first, size)` on chunks that cover `count` items. Threads take them as they come
/// free, so one that starts late or shares its core delays little. Once a task has thrown, the
/// chunks under way finish and no others start.
void run_chunks(unsigned threads, std::size_t count, std::size_t chunk,
                function_ref<void(std::size_t, std::size_t)> task);

}  // namespace interlane::detail
