// The functions that NVIDIA's Sanitizer library calls before each global access of a patched
// kernel. Every thread pays for them, so those that log nothing leave first.

#include <sanitizer_patching.h>

#include "profile/collector/book.hpp"

namespace interlane::detail {
namespace {

constexpr std::uint32_t most_probes = 32;
constexpr std::uint32_t lone_blocks = 8;
constexpr std::uint32_t quiet_cycles = 40'000;
constexpr std::uint32_t most_waited_cycles = 4'000'000;

struct seen_access {
  book_address pc;
  book_address address;
  std::uint32_t bytes;
  std::uint32_t flags;
  std::uint32_t used_bytes;
};

/// `instruction_slots` if the table is too full.
__device__ __forceinline__ std::uint32_t slot_of(book_index& index, const seen_access& seen) {
  for (std::uint32_t probe = 0; probe < most_probes; ++probe) {
    // Instructions are 16 bytes long.
    const auto slot = (static_cast<std::uint32_t>(seen.pc / 16) * 5 + probe) % instruction_slots;
    logged_instruction& entry = index.instructions[slot];
    if (entry.pc == seen.pc) return slot;
    const book_address owner = atomicCAS(&entry.pc, 0, seen.pc);
    if (owner == 0) {
      entry.bytes = seen.bytes;
      entry.flags = seen.flags;
      entry.used_bytes = seen.used_bytes;
    }
    if (owner == 0 || owner == seen.pc) return slot;
  }
  return instruction_slots;
}

/// Atomics on one word queue up, so a warp sends one at a time, from its lane with the best chance.
__device__ __forceinline__ void raise_to(book_address& most, book_address value,
                                         std::uint32_t lane) {
  if (value <= most) return;
  while (value > *static_cast<volatile book_address*>(&most)) {
    if (__activemask() >> lane == 1) atomicMax(&most, value);
  }
}

/// The warp's index in the book, or `logged_warps`. Each logged block has another pair of warps.
__device__ __forceinline__ std::uint32_t logged_index(const book_settings& settings,
                                                      std::uint32_t block, std::uint32_t warp) {
  const std::uint32_t turn = block / settings.block_step;
  if (block % settings.block_step != settings.block_step / 2 || turn >= logged_blocks)
    return logged_warps;
  const std::uint32_t place = (warp + 2 * turn) % settings.block_warps;
  return place < 2 ? 2 * turn + place : logged_warps;
}

__device__ __forceinline__ std::uint32_t own_block() {
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
}

__device__ __forceinline__ std::uint32_t own_thread() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

/// Those of this multiprocessor's warps.
__device__ __forceinline__ warp_stamp* nearby_stamps(book_index& index) {
  std::uint32_t multiprocessor = 0;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
  return index.stamps[multiprocessor % stamped_multiprocessors];
}

__device__ __forceinline__ warp_stamp& own_stamp(book_index& index) {
  std::uint32_t warp = 0;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  return nearby_stamps(index)[warp % stamped_warps];
}

__device__ __forceinline__ std::uint32_t cycles_now() {
  return static_cast<std::uint32_t>(clock());
}

/// Whether the block's first warp runs alone. The last blocks do not keep others waiting, and the
/// first has work even in a grid that is too large.
__device__ __forceinline__ bool has_lone_warp(const book_settings& settings, std::uint32_t block) {
  return block == 0 || block + lone_blocks > settings.last_block;
}

/// Calls to these functions slow each other down, and would blur the time between a warp's
/// accesses.
__device__ __forceinline__ void wait_until_alone(book_index& index) {
  const volatile warp_stamp* stamps = nearby_stamps(index);
  const std::uint32_t start = cycles_now();
  for (bool is_quiet = false; !is_quiet && cycles_now() - start < most_waited_cycles;) {
    __nanosleep(5000);
    is_quiet = cycles_now() - start > quiet_cycles;
    for (std::uint32_t i = 0; is_quiet && i < stamped_warps; ++i) {
      const std::uint32_t last = stamps[i].clock;
      is_quiet = cycles_now() - last > quiet_cycles;
    }
  }
}

__device__ __forceinline__ void log_request(book& log, const seen_access& seen, std::uint32_t slot,
                                            std::uint32_t warp, std::uint32_t lanes,
                                            std::uint32_t lane) {
  const auto leader = static_cast<std::uint32_t>(__ffs(static_cast<int>(lanes)) - 1);
  std::uint32_t place = requests_of_a_warp;
  if (lane == leader && atomicAdd(&log.index.executions[warp][slot], 1) < logged_executions)
    place = atomicAdd(&log.index.requests[warp], 1);
  place = __shfl_sync(lanes, place, static_cast<int>(leader));
  if (place >= requests_of_a_warp) return;
  logged_request& request = log.requests[warp][place];
  request.instruction = slot;
  request.lanes = lanes;
  request.addresses[lane] = seen.address;
}

__device__ __forceinline__ void log_access(book& log, const seen_access& seen) {
  const std::uint32_t arrival = cycles_now();
  const std::uint32_t lanes = __activemask();
  book_index& index = log.index;
  const book_settings settings = index.settings;
  const std::uint32_t block = own_block();
  const std::uint32_t thread = own_thread();
  const std::uint32_t lane = thread % logged_lanes;
  const std::uint32_t warp = logged_index(settings, block, thread / logged_lanes);
  if (warp == logged_warps && block % settings.range_step != 0 && !has_lone_warp(settings, block))
    return;

  const std::uint32_t slot = slot_of(index, seen);
  if (slot == instruction_slots) return;
  logged_instruction& entry = index.instructions[slot];
  raise_to(entry.high, seen.address, lane);
  raise_to(entry.inverted_low, ~seen.address, lane);
  __syncwarp(lanes);
  if (warp != logged_warps) log_request(log, seen, slot, warp, lanes, lane);

  // With the data in L1, the time until the next access is that of the kernel's arithmetic.
  std::uint32_t fetched = 0;
  if (seen.flags == reads_flag)
    asm volatile("ld.global.ca.u8 %0, [%1];" : "=r"(fetched) : "l"(seen.address));
  // The vote waits for the load, and its result is kept so that neither is dropped.
  const std::uint32_t votes = __ballot_sync(lanes, fetched != 0);
  if (lanes >> lane != 1) return;
  warp_stamp& stamp = own_stamp(index);
  const warp_stamp last = stamp;
  const auto pc = static_cast<std::uint32_t>(seen.pc);
  std::uint32_t& fewest = entry.inverted_cycles[last.pc >= pc ? 1 : 0];
  const std::uint32_t inverted = ~(arrival - last.clock);
  if (last.owner == block + 1 && inverted > fewest) atomicMax(&fewest, inverted);
  stamp = {block + 1, pc, cycles_now(), votes};
}

}  // namespace

extern "C" __device__ __noinline__ SanitizerPatchResult
interlane_on_access(void* log, std::uint64_t pc, void* address, std::uint32_t bytes,
                    std::uint32_t flags, const void* data) {
  if (log == nullptr || (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH) != 0)
    return SANITIZER_PATCH_SUCCESS;
  static_assert(reads_flag == SANITIZER_MEMORY_DEVICE_FLAG_READ &&
                writes_flag == SANITIZER_MEMORY_DEVICE_FLAG_WRITE);
  flags &= reads_flag | writes_flag;
  const bool has_mask = flags == reads_flag && data != nullptr;
  log_access(*static_cast<book*>(log), {pc, reinterpret_cast<book_address>(address), bytes, flags,
                                        has_mask ? *static_cast<const std::uint32_t*>(data) : ~0U});
  return SANITIZER_PATCH_SUCCESS;
}

extern "C" __device__ __noinline__ SanitizerPatchResult interlane_on_start(void* log,
                                                                           std::uint64_t /*pc*/) {
  if (log == nullptr) return SANITIZER_PATCH_SUCCESS;
  const std::uint32_t lanes = __activemask();
  book_index& index = static_cast<book*>(log)->index;
  if (own_thread() < logged_lanes && has_lone_warp(index.settings, own_block()))
    wait_until_alone(index);
  __syncwarp(lanes);
  own_stamp(index) = {own_block() + 1, 0, cycles_now(), 0};
  return SANITIZER_PATCH_SUCCESS;
}

/// For `cp.async`, from global to shared memory.
extern "C" __device__ __noinline__ SanitizerPatchResult interlane_on_copy(
    void* log, std::uint64_t pc, void* source, std::uint32_t /*destination*/, std::uint32_t bytes) {
  if (log != nullptr && source != nullptr) {
    log_access(*static_cast<book*>(log),
               {pc, reinterpret_cast<book_address>(source), bytes, reads_flag, ~0U});
  }
  return SANITIZER_PATCH_SUCCESS;
}

}  // namespace interlane::detail
