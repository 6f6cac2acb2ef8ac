#include "interlane/device/scratch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <new>

#include "device/host_memory.hpp"
#include "device/kept_memory.hpp"
#include "device/sharing.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t least_mapped_bytes = std::size_t{4} << 20;

struct mapped_block {
  std::shared_ptr<std::byte> memory;
  std::size_t bytes;
};

// The system takes longer to supply fresh pages than an algorithm takes to fill them, so the last
// few blocks are kept. There is no lock, which a fork could leave locked.
std::array<std::atomic<mapped_block*>, 4> idle_blocks;

/// One that is large enough, and not much larger.
mapped_block* take_idle_block(std::size_t bytes) {
  for (std::atomic<mapped_block*>& slot : idle_blocks) {
    mapped_block* block = slot.exchange(nullptr);
    if (block != nullptr && block->bytes >= bytes && block->bytes / 2 <= bytes) return block;
    delete slot.exchange(block);
  }
  return nullptr;
}

void drop_idle_blocks(int gpu = any_gpu) {
  if (gpu != any_gpu) return;
  for (std::atomic<mapped_block*>& slot : idle_blocks) delete slot.exchange(nullptr);
}

/// Keeps a block for reuse, but lets the system take its pages back whenever it needs them.
void keep_idle(mapped_block* block) {
#ifdef MADV_FREE
  // So the four together keep at most a quarter of the machine's memory.
  static const auto most_bytes =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 16 * sysconf(_SC_PAGESIZE));
  add_releaser(drop_idle_blocks);
  if (block->bytes <= most_bytes && madvise(block->memory.get(), block->bytes, MADV_FREE) == 0) {
    for (std::atomic<mapped_block*>& slot : idle_blocks) {
      block = slot.exchange(block);
      if (block == nullptr) return;
    }
  }
#endif
  delete block;
}

mapped_block* map_block(std::size_t bytes) {
  // Whole huge pages, with some to spare for a count that grows from step to step.
  const std::size_t roomy = round_up(bytes + bytes / 16, least_mapped_bytes / 2);
  try {
    return new mapped_block{allocate_host(roomy, group_alignment), roomy};
  } catch (const std::bad_alloc&) {
    drop_idle_blocks();
    return new mapped_block{allocate_host(bytes, group_alignment), bytes};
  }
}

}  // namespace

std::shared_ptr<std::byte> borrow_memory(std::size_t bytes, device where, cuda_stream stream) {
  if (where == device::cuda) return borrow_gpu_memory(bytes, stream);
  if (bytes < least_mapped_bytes) {
    constexpr std::align_val_t aligned{group_alignment};
    return {static_cast<std::byte*>(::operator new(bytes, aligned)),
            [](std::byte* block) { ::operator delete(block, aligned); }};
  }
  mapped_block* block = take_idle_block(bytes);
  if (block == nullptr) block = map_block(bytes);
  return {block->memory.get(), [block](std::byte*) { keep_idle(block); }};
}

}  // namespace interlane::detail
