#pragma once

#include <cstddef>

#include "convert/cuda/table.hpp"

namespace interlane::test {

/// Runs the CUDA kernels' own code on the CPU, a thread at a time between barriers. It throws
/// std::logic_error at a misaligned access, at one outside the block's shared memory, and at a race
/// in shared memory.
class emulator final : public detail::cuda::launcher {
 public:
  struct tally {
    std::size_t launches = 0;
    std::size_t copies = 0;
    std::size_t shared_requests = 0;
    std::size_t bank_conflicts = 0;  ///< Passes beyond those that the requests need.
    std::size_t global_bytes = 0;
    std::size_t prefetched_bytes = 0;
    std::size_t global_accesses = 0;
  };

  /// Counting conflicts takes time, and is exact only while a warp's lanes do not diverge.
  explicit emulator(bool count_conflicts = false) : count_conflicts_(count_conflicts) {}

  void launch(const detail::cuda::table& work, std::size_t bytes,
              const detail::cuda::launch_shape& shape) override;
  void launch(const detail::cuda::span_copy& work, detail::cuda::u32 blocks) override;
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override;

  const tally& counts() const { return counts_; }

 private:
  bool count_conflicts_;
  tally counts_;
};

}  // namespace interlane::test
