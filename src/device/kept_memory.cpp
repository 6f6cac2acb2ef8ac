#include "device/kept_memory.hpp"

#include <array>
#include <atomic>

#include "interlane/device/gpu_scope.hpp"
#include "interlane/device/memory.hpp"

namespace interlane {
namespace detail {
namespace {

// Host scratch, GPU pools, transfer buffers and MPI's buffers, and room for more.
std::array<std::atomic<memory_releaser>, 8> releasers;

}  // namespace

void add_releaser(memory_releaser release) noexcept {
  for (std::atomic<memory_releaser>& slot : releasers) {
    memory_releaser found = nullptr;
    if (slot.compare_exchange_strong(found, release) || found == release) return;
  }
}

void run_releasers(int gpu) {
  for (const std::atomic<memory_releaser>& slot : releasers) {
    if (const memory_releaser release = slot.load()) release(gpu);
  }
}

}  // namespace detail

void release_memory() { detail::run_releasers(any_gpu); }

}  // namespace interlane
