#pragma once

// Stands between the program and the CUDA runtime, to count its resources and make them fail. A
// resource is a block of GPU or pinned memory, a pool, a stream or an event.

namespace interlane::test {

/// Lets `granted` more resources be made, on all threads together, and refuses the next. If the
/// shortage is `lasting`, it refuses every later one too.
void start_gpu_shortage(long granted, bool lasting);

/// Returns whether any was refused.
bool end_gpu_shortage();

long live_gpu_resources();

/// Gives cudaGetLastError() something to find, as a failed call does.
void leave_cuda_error();

}  // namespace interlane::test
