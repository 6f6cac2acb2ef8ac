#pragma once

// Replaces operator new and mmap for the whole program, to count their blocks and make them fail.

namespace interlane::test {

/// Lets `granted` more allocations succeed, on all threads together, and refuses the next. If the
/// shortage is `lasting`, it refuses every later one too.
void start_shortage(long granted, bool lasting);

/// Returns whether any allocation was refused.
bool end_shortage();

long live_blocks();

}  // namespace interlane::test
