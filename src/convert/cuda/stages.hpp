#pragma once

// Copies between global memory and a stage, 16 bytes a lane and 512 contiguous bytes a warp.

#include "convert/cuda/thread.hpp"

namespace interlane::detail::cuda {

/// One chunk of a stage, and where its first byte lies in the run of bytes that it belongs to.
struct chunk_place {
  u64 global;
  u32 shared;
  int start;  ///< Negative if the run begins inside the chunk.
};

/// The chunks of a stage for one block.
struct stage_walk {
  const stage& copy;
  u64 origin;
  u32 run_bytes;
  u32 chunks;

  INTERLANE_KERNEL_PART stage_walk(const stage& staged, const side& tiles, const thread_context& self)
      : copy(staged), origin(staged.address + tiles.width.divide(self.first) * staged.stride) {
    if (copy.window_bytes != 0) {
      run_bytes = copy.window_bytes;
      chunks = self.count * copy.chunks_per_window.value;
    } else {
      run_bytes = tiles.width.divide(self.count + tiles.width.value - 1) * copy.pitch;
      chunks = (copy.offset % chunk_bytes + run_bytes + chunk_bytes - 1) / chunk_bytes;
    }
  }

  INTERLANE_KERNEL_PART u32 jobs() const {
    return (chunks + job_depth * warp_lanes - 1) / (job_depth * warp_lanes);
  }

  /// Returns whether chunk `index` holds anything.
  INTERLANE_KERNEL_PART bool locate(u32 index, chunk_place& place) const {
    u32 run_start = copy.offset;
    u32 within = index;
    u64 global = origin;
    if (copy.window_bytes != 0) {
      const u32 record = copy.chunks_per_window.divide(index);
      run_start += record * copy.pitch;
      within -= record * copy.chunks_per_window.value;
      global += record * copy.stride;
    }
    place.shared = (run_start / chunk_bytes + within) * chunk_bytes;
    place.start = static_cast<int>(place.shared - run_start);
    place.global = global + place.start;
    return index < chunks && place.start < static_cast<int>(run_bytes);
  }
};

/// Applies the two low bits of a swizzle's key, which act within a chunk.
INTERLANE_KERNEL_PART chunk reorder(chunk value, u32 key) {
  if (key & 4) value = {{value.at[1], value.at[0], value.at[3], value.at[2]}};
  if (key & 8) value = {{value.at[2], value.at[3], value.at[0], value.at[1]}};
  return value;
}

/// For the chunks at the two ends of a buffer.
template <class Memory>
INTERLANE_KERNEL_PART void load_edge(Memory& memory, const stage& copy, const chunk_place& place) {
  const u32 key = copy.order.key(place.shared);
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < chunk_bytes; ++i) {
    const u64 address = place.global + i;
    const bool inside = address >= copy.readable_begin && address < copy.readable_end;
    memory.store_shared((place.shared + i) ^ key,
                        inside ? memory.template load_global<u8>(address) : u8{0});
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void load_stage(Memory& memory, thread_context& self, const stage& copy) {
  const stage_walk walk(copy, self.work.from, self);
  for (u32 job = self.deal(walk.jobs()); job < walk.jobs(); job += self.warps) {
    const u32 first = job * job_depth * warp_lanes + self.lane;
    constexpr u32 nowhere = ~0U;
    chunk values[job_depth];
    u32 shared[job_depth];
    bool has_edge = false;
    INTERLANE_UNROLL
    for (u32 i = 0; i < job_depth; ++i) {
      chunk_place place;
      const bool used = walk.locate(first + i * warp_lanes, place);
      const bool whole =
          place.global >= copy.readable_begin && place.global + chunk_bytes <= copy.readable_end;
      shared[i] = used && whole ? place.shared : nowhere;
      has_edge |= used && !whole;
      if (shared[i] != nowhere) values[i] = memory.template load_global<chunk>(place.global);
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < job_depth; ++i) {
      if (shared[i] == nowhere) continue;
      const u32 key = copy.order.key(shared[i]);
      memory.store_shared(shared[i] ^ (key & ~(chunk_bytes - 1)), reorder(values[i], key));
    }
    INTERLANE_NO_UNROLL
    for (u32 i = 0; has_edge && i < job_depth; ++i) {
      chunk_place place;
      if (walk.locate(first + i * warp_lanes, place) &&
          (place.global < copy.readable_begin || place.global + chunk_bytes > copy.readable_end)) {
        load_edge(memory, copy, place);
      }
    }
  }
}

/// Writes just the bytes of a chunk that lie in its run.
template <class Memory>
INTERLANE_KERNEL_PART void store_edge(Memory& memory, const chunk_place& place, u32 run_bytes,
                                      const chunk& value) {
  INTERLANE_UNROLL
  for (u32 word = 0; word < 4; ++word) {
    const u32 start = place.start + 4 * word;  // A negative one wraps, and fails the tests below.
    const u64 address = place.global + 4 * word;
    if (start < run_bytes && start + 3 < run_bytes) {
      memory.store_global(address, value.at[word]);
    } else if (start < run_bytes || start + 3 < run_bytes + 3) {
      INTERLANE_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        if (start + i < run_bytes) {
          memory.store_global(address + i, static_cast<u8>(value.at[word] >> 8 * i));
        }
      }
    }
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void store_stage(Memory& memory, thread_context& self, const stage& copy) {
  const stage_walk walk(copy, self.work.to, self);
  const u32 jobs = (walk.chunks + warp_lanes - 1) / warp_lanes;
  for (u32 job = self.deal(jobs); job < jobs; job += self.warps) {
    chunk_place place;
    if (!walk.locate(job * warp_lanes + self.lane, place)) continue;
    const u32 key = copy.order.key(place.shared);
    const chunk value = reorder(
        memory.template load_shared<chunk>(place.shared ^ (key & ~(chunk_bytes - 1))), key);
    if (place.start >= 0 && place.start + chunk_bytes <= walk.run_bytes) {
      memory.store_global(place.global, value);
    } else {
      store_edge(memory, place, walk.run_bytes, value);
    }
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void clear_stage(Memory& memory, const thread_context& self, const stage& copy) {
  const u32 start = copy.offset / line_bytes * line_bytes;
  for (u32 at = (self.warp * warp_lanes + self.lane) * chunk_bytes; at < copy.cleared_bytes;
       at += self.warps * warp_lanes * chunk_bytes) {
    memory.store_shared(start + at, chunk{});
  }
}

}  // namespace interlane::detail::cuda
