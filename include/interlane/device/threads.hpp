#pragma once

// The library's threads, which a program may use for its own work.

#include <cstddef>

#include "interlane/base/function_ref.hpp"

namespace interlane {

/// How many cores the calling thread may run on, or fewer if a cgroup's quota grants less.
unsigned available_threads();

/// How many threads the library gives a pass over `bytes`: at most `limit`, or with 0 every core.
unsigned threads_for(std::size_t bytes, unsigned limit);

/// Calls `task(0)` to `task(threads - 1)` on the caller and on pooled threads, and waits for them.
/// The calls must not wait for each other: on a busy pool some run in turn. Rethrows the first
/// exception, and has none of its own: without memory or threads the caller takes more turns. Safe
/// from several threads at once, and in a forked child. Every call has the caller's affinity,
/// priority and floating-point settings.
void run_parallel(unsigned threads, detail::function_ref<void(unsigned)> task);

}  // namespace interlane
