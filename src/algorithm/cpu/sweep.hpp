#pragma once

// Compaction in place on the CPU. A sweep is one pass by one thread, from front to back, that moves
// each kept record down to the next free place. Records that take several routes, as columns do,
// are converted to rows a chunk at a time, compacted in the cache, and converted back. With three
// threads or more, compaction instead lists the kept indices and gathers the records through a
// buffer: see keep_only().

#include <cstddef>
#include <optional>
#include <vector>

#include "algorithm/numbers.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::detail::cpu {

/// Whether a sweep beats threads, which must take the records through a buffer.
bool should_sweep(const dynamic_view& all, unsigned thread_limit);

/// Moves the records whose number is 0 to the front, and returns their count.
std::size_t sweep_marked(const dynamic_view& all, const number_list& mask);

/// How many numbers there are of each value below `limit`, or nothing if there are others.
std::optional<std::vector<std::size_t>> count_bins(const number_list& bins, std::size_t limit);

/// Moves the records of bin `kept` to the front, and any other to `rows[next[bin]++]`. `spare_rows`
/// are from borrow_wave().
void sweep_bins(const dynamic_view& all, const number_list& bins, std::size_t kept,
                const dynamic_view& rows, std::vector<std::size_t> next,
                const dynamic_view& spare_rows);

}  // namespace interlane::detail::cpu
