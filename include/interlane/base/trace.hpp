#pragma once

namespace interlane {

/// Shows its lifetime by name in Nsight, as an NVTX range in the domain `interlane`, where the
/// library's calls show too. It costs a few nanoseconds where no tool listens.
class trace_range {
 public:
  explicit trace_range(const char* name);
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();  // NOLINT(performance-trivially-destructible): it is only without CUDA
};

}  // namespace interlane
