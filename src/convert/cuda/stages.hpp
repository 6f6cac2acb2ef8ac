#pragma once

// Copies between global memory and a stage, 16 bytes a lane and 512 contiguous bytes a warp.

#include "convert/cuda/thread.hpp"

namespace interlane::detail::cuda {

/// Where some bytes of a stage lie in both memories.
struct byte_place {
  u64 global;
  u32 shared;

  INTERLANE_KERNEL_PART byte_place operator+(int bytes) const {
    return {global + bytes, shared + bytes};
  }
};

/// The contiguous runs of bytes that one block stages: an excerpt of each record, or else all of
/// its tiles as a single run.
struct stage_runs {
  const stage& copy;
  u64 origin;
  u32 count;
  u32 bytes;  ///< Of each.

  INTERLANE_KERNEL_PART stage_runs(const stage& staged, const side& tiles,
                                   const thread_context& self)
      : copy(staged),
        origin(copy.address + tiles.width.divide(self.first) * copy.stride),
        count(copy.excerpt_bytes != 0 ? self.count : 1),
        bytes(copy.excerpt_bytes + tiles.width.divide(self.count + tiles.width.value - 1) *
                                       (copy.excerpt_bytes != 0 ? 0 : copy.pitch)) {}

  INTERLANE_KERNEL_PART byte_place start(u32 run) const {
    return {origin + run * copy.stride, copy.offset + run * copy.pitch};
  }
};

/// The quads that the runs touch, for a load.
struct touched_quads {
  const stage_runs& runs;
  u32 quads;

  INTERLANE_KERNEL_PART explicit touched_quads(const stage_runs& all)
      : runs(all),
        quads(runs.copy.excerpt_bytes != 0
                  ? runs.count * runs.copy.quads_per_excerpt.value
                  : (runs.copy.offset % quad_bytes + runs.bytes + quad_bytes - 1) / quad_bytes) {}

  /// Whether every quad lies in the buffer, even one that a run only begins or ends in.
  INTERLANE_KERNEL_PART bool is_readable() const {
    const u64 end = runs.start(runs.count - 1).global + runs.bytes;
    return runs.copy.may_read(runs.origin / quad_bytes * quad_bytes,
                              (end + quad_bytes - 1) / quad_bytes * quad_bytes);
  }

  /// Returns whether quad `index` holds anything.
  INTERLANE_KERNEL_PART bool locate(u32 index, byte_place& place) const {
    const u32 run = runs.copy.quads_per_excerpt.divide(index);
    const byte_place start = runs.start(run);
    const auto at = static_cast<int>(
        (index - run * runs.copy.quads_per_excerpt.value) * quad_bytes - start.shared % quad_bytes);
    place = start + at;
    return index < quads && at < static_cast<int>(runs.bytes);
  }
};

/// The quads of the sectors that lie wholly in a run, for a store.
struct sector_quads {
  const stage_runs& runs;
  u32 quads;

  INTERLANE_KERNEL_PART explicit sector_quads(const stage_runs& all)
      : runs(all), quads(runs.count * whole_sector_quads(runs.bytes)) {}

  INTERLANE_KERNEL_PART bool locate(u32 index, byte_place& place) const {
    const u32 run = runs.copy.quads_per_excerpt.divide(index);
    const byte_place start = runs.start(run);
    const u32 within = (index - run * runs.copy.quads_per_excerpt.value) * quad_bytes;
    const u32 skipped = -static_cast<u32>(start.global) % sector_bytes;
    place = start + static_cast<int>(skipped + within);
    return skipped + (within | (sector_bytes - 1)) < runs.bytes;
  }
};

/// The quads of a stage that an inner block copies in one run.
struct plain_quads {
  byte_place start;
  u32 quads;

  INTERLANE_KERNEL_PART plain_quads(const stage& copy, const side& tiles,
                                    const thread_context& self)
      : start{
            copy.address - copy.offset % quad_bytes + tiles.width.divide(self.first) * copy.stride,
            copy.offset - copy.offset % quad_bytes},
        quads(copy.plain_quads) {}

  INTERLANE_KERNEL_PART bool locate(u32 index, byte_place& place) const {
    place = {start.global + u64{index} * quad_bytes, start.shared + index * quad_bytes};
    return index < quads;
  }
};

/// Applies the two low bits of a swizzle's key, which act within a quad.
INTERLANE_KERNEL_PART quad reorder(quad value, u32 key) {
  if (key & 4) value = {{value.at[1], value.at[0], value.at[3], value.at[2]}};
  if (key & 8) value = {{value.at[2], value.at[3], value.at[0], value.at[1]}};
  return value;
}

template <class Memory>
INTERLANE_KERNEL_PART void stage_quad(Memory& memory, swizzle order, u32 address, quad value) {
  const u32 key = order.key(address);
  memory.store_shared(address ^ (key & ~(quad_bytes - 1)), reorder(value, key));
}

template <class Memory>
INTERLANE_KERNEL_PART quad staged_quad(Memory& memory, swizzle order, u32 address) {
  const u32 key = order.key(address);
  return reorder(memory.template load_shared<quad>(address ^ (key & ~(quad_bytes - 1))), key);
}

template <class Memory, class Walk>
INTERLANE_KERNEL_PART void load_quads(Memory& memory, thread_context& self, swizzle order,
                                      const Walk& walk) {
  constexpr u32 depth = load_depth(quad_bytes);
  const u32 jobs = (walk.quads + depth * warp_lanes - 1) / (depth * warp_lanes);
  INTERLANE_NO_UNROLL
  for (u32 turn = self.assign_jobs(jobs); turn < jobs; turn += self.warps) {
    quad values[depth];
    byte_place places[depth];
    bool used[depth];
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      used[i] = walk.locate((turn * depth + i) * warp_lanes + self.lane, places[i]);
      if (used[i]) values[i] = memory.template load_global<quad>(places[i].global);
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (used[i]) stage_quad(memory, order, places[i].shared, values[i]);
    }
  }
}

/// Reads just the bytes of a quad that lie in the buffer.
template <class Memory>
INTERLANE_KERNEL_PART quad load_edge(Memory& memory, const stage& copy, u64 global) {
  const auto before = [&](u64 limit) {
    return limit <= global               ? 0
           : limit - global < quad_bytes ? static_cast<u32>(limit - global)
                                         : quad_bytes;
  };
  const u32 readable = (1U << before(copy.readable_end)) - (1U << before(copy.readable_begin));
  quad value{};
  INTERLANE_UNROLL
  for (u32 i = 0; i < quad_bytes; ++i) {
    if (readable >> i & 1)
      value.at[i / 4] |= u32{memory.template load_global<u8>(global + i)} << i % 4 * 8;
  }
  return value;
}

template <class Memory>
INTERLANE_KERNEL_PART void load_stage(Memory& memory, thread_context& self, const stage& copy) {
  const swizzle order = copy.order;
  if (self.is_inner() && copy.plain_quads != 0)
    return load_quads(memory, self, order, plain_quads(copy, self.work.from, self));
  const stage_runs runs(copy, self.work.from, self);
  const touched_quads walk(runs);
  if (walk.is_readable()) return load_quads(memory, self, order, walk);
  INTERLANE_NO_UNROLL
  for (u32 index = self.assign_lanes(walk.quads); index < walk.quads; index += self.threads()) {
    byte_place place;
    if (!walk.locate(index, place)) continue;
    stage_quad(memory, order, place.shared,
               copy.may_read(place.global, place.global + quad_bytes)
                   ? memory.template load_global<quad>(place.global)
                   : load_edge(memory, copy, place.global));
  }
}

template <class Memory, class Walk>
INTERLANE_KERNEL_PART void store_quads(Memory& memory, thread_context& self, swizzle order,
                                       const Walk& walk) {
  INTERLANE_NO_UNROLL
  for (u32 index = self.assign_lanes(walk.quads); index < walk.quads; index += self.threads()) {
    byte_place place;
    if (walk.locate(index, place))
      memory.store_global(place.global, staged_quad(memory, order, place.shared));
  }
}

/// Writes the partly covered sectors at both ends of each run, `Size` bytes a lane. Neighbouring
/// lanes write one sector in a single request, since the second-level cache is slow to write part
/// of a sector.
template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void store_edges(Memory& memory, thread_context& self, swizzle order,
                                       const stage_runs& runs) {
  constexpr u32 run_lanes = sector_bytes / Size;
  const u32 in_sector = self.lane % run_lanes * Size;
  const u32 step = self.threads() / run_lanes;
  u32 run = self.assign_lanes(runs.count * run_lanes) / run_lanes;
  byte_place start = runs.start(run);
  INTERLANE_NO_UNROLL
  for (; run < runs.count; run += step) {
    const u32 lead = start.global % sector_bytes;
    const u32 last = (lead + runs.bytes) / sector_bytes * sector_bytes;
    // An offset before the run wraps around to a huge one, and so fails the test against the run's
    // length.
    const auto store = [&](bool wanted, u32 at) {
      const u32 shared = (start.shared + at) ^ order.key(start.shared + at);
      if (wanted && at < runs.bytes)
        memory.store_global(start.global + at,
                            memory.template load_shared<unsigned_of<Size>>(shared));
    };
    store(lead != 0 && last != 0, in_sector - lead);
    store(true, last + in_sector - lead);
    start = {start.global + step * runs.copy.stride, start.shared + step * runs.copy.pitch};
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void store_stage(Memory& memory, thread_context& self, const stage& copy) {
  const swizzle order = copy.order;
  if (self.is_inner() && copy.plain_quads != 0)
    return store_quads(memory, self, order, plain_quads(copy, self.work.to, self));
  const stage_runs runs(copy, self.work.to, self);
  store_quads(memory, self, order, sector_quads(runs));
  const u64 alignment = runs.origin | runs.bytes | (runs.count > 1 ? copy.stride : 0);
  if (alignment % 4 != 0) return store_edges<1>(memory, self, order, runs);
  if (alignment % sector_bytes != 0) store_edges<4>(memory, self, order, runs);
}

template <class Memory>
INTERLANE_KERNEL_PART void clear_stage(Memory& memory, const thread_context& self,
                                       const stage& copy) {
  const u32 start = copy.offset / line_bytes * line_bytes;
  for (u32 at = (self.warp * warp_lanes + self.lane) * quad_bytes; at < copy.cleared_bytes;
       at += self.threads() * quad_bytes) {
    memory.store_shared(start + at, quad{});
  }
}

}  // namespace interlane::detail::cuda
