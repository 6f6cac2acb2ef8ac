#pragma once

namespace interlane::detail {

/// Shows a public call by name in Nsight, as an NVTX range in the domain `interlane`. It costs a
/// few nanoseconds where no tool listens, and nothing in a build without CUDA.
class trace_range {
 public:
  explicit trace_range(const char* name);
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();  // NOLINT(performance-trivially-destructible): it is only without CUDA
};

}  // namespace interlane::detail
