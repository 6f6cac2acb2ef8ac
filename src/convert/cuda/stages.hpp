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

  INTERLANE_KERNEL_PART stage_walk(const stage& staged, const side& tiles,
                                   const thread_context& self)
      : copy(staged), origin(staged.address + tiles.width.divide(self.first) * staged.stride) {
    if (copy.window_bytes != 0) {
      run_bytes = copy.window_bytes;
      chunks = self.count * copy.chunks_per_window.value;
    } else {
      run_bytes = tiles.width.divide(self.count + tiles.width.value - 1) * copy.pitch;
      chunks = (copy.offset % chunk_bytes + run_bytes + chunk_bytes - 1) / chunk_bytes;
    }
  }

  /// Whether every chunk lies in the buffer, even one that the run only begins or ends in.
  INTERLANE_KERNEL_PART bool is_readable() const {
    const u64 end = origin + copy.chunks_per_window.divide(chunks - 1) * copy.stride + run_bytes;
    return copy.may_read(origin / chunk_bytes * chunk_bytes,
                         (end + chunk_bytes - 1) / chunk_bytes * chunk_bytes);
  }

  /// Returns whether chunk `index` holds anything.
  INTERLANE_KERNEL_PART bool locate(u32 index, chunk_place& place) const {
    const u32 record = copy.chunks_per_window.divide(index);
    const u32 run_start = copy.offset + record * copy.pitch;
    const u32 within = index - record * copy.chunks_per_window.value;
    place.shared = (run_start / chunk_bytes + within) * chunk_bytes;
    place.start = static_cast<int>(place.shared - run_start);
    place.global = origin + record * copy.stride + place.start;
    return index < chunks && place.start < static_cast<int>(run_bytes);
  }
};

/// Applies the two low bits of a swizzle's key, which act within a chunk.
INTERLANE_KERNEL_PART chunk reorder(chunk value, u32 key) {
  if (key & 4) value = {{value.at[1], value.at[0], value.at[3], value.at[2]}};
  if (key & 8) value = {{value.at[2], value.at[3], value.at[0], value.at[1]}};
  return value;
}

template <class Memory>
INTERLANE_KERNEL_PART void stage_chunk(Memory& memory, swizzle order, u32 address, chunk value) {
  const u32 key = order.key(address);
  memory.store_shared(address ^ (key & ~(chunk_bytes - 1)), reorder(value, key));
}

template <class Memory>
INTERLANE_KERNEL_PART chunk staged_chunk(Memory& memory, swizzle order, u32 address) {
  const u32 key = order.key(address);
  return reorder(memory.template load_shared<chunk>(address ^ (key & ~(chunk_bytes - 1))), key);
}

/// The chunks of a stage that an inner block copies in one run.
struct plain_run {
  u64 global;
  u32 shared;
  u32 chunks;

  INTERLANE_KERNEL_PART plain_run(const stage& copy, const side& tiles, const thread_context& self)
      : global(copy.address - copy.offset % chunk_bytes +
               tiles.width.divide(self.first) * copy.stride),
        shared(copy.offset - copy.offset % chunk_bytes),
        chunks(copy.plain_chunks) {}

  INTERLANE_KERNEL_PART bool locate(u32 index, chunk_place& place) const {
    place = {global + u64{index} * chunk_bytes, shared + index * chunk_bytes, 0};
    return index < chunks;
  }
};

template <class Memory, class Walk>
INTERLANE_KERNEL_PART void load_chunks(Memory& memory, thread_context& self, swizzle order,
                                       const Walk& walk) {
  constexpr u32 depth = load_depth(chunk_bytes);
  const u32 jobs = (walk.chunks + depth * warp_lanes - 1) / (depth * warp_lanes);
  INTERLANE_NO_UNROLL
  for (u32 turn = self.deal(jobs); turn < jobs; turn += self.warps) {
    chunk values[depth];
    chunk_place places[depth];
    bool used[depth];
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      used[i] = walk.locate((turn * depth + i) * warp_lanes + self.lane, places[i]);
      if (used[i]) values[i] = memory.template load_global<chunk>(places[i].global);
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (used[i]) stage_chunk(memory, order, places[i].shared, values[i]);
    }
  }
}

/// Reads just the bytes of a chunk that lie in the buffer.
template <class Memory>
INTERLANE_KERNEL_PART chunk load_edge(Memory& memory, const stage& copy, u64 global) {
  chunk value{};
  INTERLANE_UNROLL
  for (u32 i = 0; i < chunk_bytes; ++i) {
    if (global + i < copy.readable_begin || global + i >= copy.readable_end) continue;
    value.at[i / 4] |= u32{memory.template load_global<u8>(global + i)} << i % 4 * 8;
  }
  return value;
}

template <class Memory>
INTERLANE_KERNEL_PART void load_stage(Memory& memory, thread_context& self, const stage& copy) {
  if (self.is_inner() && copy.plain_chunks != 0) {
    return load_chunks(memory, self, copy.order, plain_run(copy, self.work.from, self));
  }
  const stage_walk walk(copy, self.work.from, self);
  if (walk.is_readable()) return load_chunks(memory, self, copy.order, walk);
  const u32 jobs = (walk.chunks + warp_lanes - 1) / warp_lanes;
  INTERLANE_NO_UNROLL
  for (u32 turn = self.deal(jobs); turn < jobs; turn += self.warps) {
    chunk_place place;
    if (!walk.locate(turn * warp_lanes + self.lane, place)) continue;
    stage_chunk(memory, copy.order, place.shared,
                copy.may_read(place.global, place.global + chunk_bytes)
                    ? memory.template load_global<chunk>(place.global)
                    : load_edge(memory, copy, place.global));
  }
}

/// Writes just the bytes of a chunk that lie in its run.
template <class Memory>
INTERLANE_KERNEL_PART void store_edge(Memory& memory, const chunk_place& place, u32 run_bytes,
                                      const chunk& value) {
  // A negative start wraps, and so fails the tests against the run's length.
  const u32 start = place.start;
  if ((start | run_bytes) % 4 == 0) {
    INTERLANE_UNROLL
    for (u32 i = 0; i < chunk_bytes; i += 4) {
      if (start + i < run_bytes) memory.store_global(place.global + i, value.at[i / 4]);
    }
    return;
  }
  INTERLANE_UNROLL
  for (u32 i = 0; i < chunk_bytes; ++i) {
    if (start + i < run_bytes)
      memory.store_global(place.global + i, static_cast<u8>(value.at[i / 4] >> i % 4 * 8));
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void store_stage(Memory& memory, thread_context& self, const stage& copy) {
  const swizzle order = copy.order;
  const auto for_my_chunks = [&](const auto& walk, const auto& store) {
    const u32 first =
        self.deal((walk.chunks + warp_lanes - 1) / warp_lanes) * warp_lanes + self.lane;
    INTERLANE_NO_UNROLL
    for (u32 index = first; index < walk.chunks; index += self.warps * warp_lanes) {
      chunk_place place;
      if (walk.locate(index, place)) store(place, staged_chunk(memory, order, place.shared));
    }
  };
  if (self.is_inner() && copy.plain_chunks != 0) {
    return for_my_chunks(plain_run(copy, self.work.to, self),
                         [&](const chunk_place& place, const chunk& value) {
                           memory.store_global(place.global, value);
                         });
  }
  const stage_walk walk(copy, self.work.to, self);
  for_my_chunks(walk, [&](const chunk_place& place, const chunk& value) {
    if (place.start >= 0 && place.start + chunk_bytes <= walk.run_bytes) {
      memory.store_global(place.global, value);
    } else {
      store_edge(memory, place, walk.run_bytes, value);
    }
  });
}

template <class Memory>
INTERLANE_KERNEL_PART void clear_stage(Memory& memory, const thread_context& self,
                                       const stage& copy) {
  const u32 start = copy.offset / line_bytes * line_bytes;
  for (u32 at = (self.warp * warp_lanes + self.lane) * chunk_bytes; at < copy.cleared_bytes;
       at += self.warps * warp_lanes * chunk_bytes) {
    memory.store_shared(start + at, chunk{});
  }
}

}  // namespace interlane::detail::cuda
