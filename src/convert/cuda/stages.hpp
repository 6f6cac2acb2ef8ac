#pragma once

// Copies between global memory and a stage, 16 bytes a lane and 512 contiguous bytes a warp.

#include <concepts>

#include "convert/cuda/atoms.hpp"

namespace interlane::detail::cuda {

/// Where some bytes of a stage lie in both memories.
struct byte_place {
  u64 global;
  u32 shared;

  template <std::integral Offset>
  INTERLANE_KERNEL_PART byte_place operator+(Offset bytes) const {
    return {global + bytes, static_cast<u32>(shared + bytes)};
  }
};

/// A lane locates one access, and repeats it so many times, each `repeat_step` runs or quads
/// further on. Runs that far apart have the same offset in a sector.
inline constexpr u32 repeats = load_depth(quad_bytes);
inline constexpr u32 repeat_step = sector_bytes;
static_assert(repeat_step == warp_lanes);

/// Of the runs or quads that lanes locate, the `index`-th.
INTERLANE_KERNEL_PART u32 located(u32 index) {
  return index % repeat_step + index / repeat_step * repeat_step * repeats;
}

/// How many of `count` runs or quads are located.
INTERLANE_KERNEL_PART u32 located_among(u32 count) {
  const u32 rest = count % (repeat_step * repeats);
  return (count - rest) / repeats + (rest < repeat_step ? rest : repeat_step);
}

/// A lane's first access, and the step to each further one.
struct repeated_place {
  byte_place first;
  i64 global_step;
  u32 shared_step;
  int left;  ///< The runs or quads from the first on.

  INTERLANE_KERNEL_PART bool has(u32 i) const { return static_cast<int>(i * repeat_step) < left; }
  INTERLANE_KERNEL_PART byte_place at(u32 i) const {
    return {first.global + i * global_step, first.shared + i * shared_step};
  }
};

/// Whole quads in one run.
struct plain_quads {
  byte_place start;
  u32 quads;

  INTERLANE_KERNEL_PART u32 items() const { return located_among(quads); }
  INTERLANE_KERNEL_PART byte_place at(u32 index) const { return start + u64{index} * quad_bytes; }
  INTERLANE_KERNEL_PART repeated_place locate(u32 item) const {
    constexpr u32 step = repeat_step * quad_bytes;
    return {at(located(item)), step, step, static_cast<int>(quads - located(item))};
  }
};

/// Starts at the quad that has the block's first staged byte. The count is that of an inner block.
INTERLANE_KERNEL_PART plain_quads quads_of_block(const stage& copy, const side& tiles,
                                                 const thread_context& self) {
  const u32 lead = copy.offset % quad_bytes;
  return {{copy.address - lead + tiles.width.divide(self.first) * copy.stride, copy.offset - lead},
          copy.plain_quads};
}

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

  /// The start of the `index`-th run that is located.
  INTERLANE_KERNEL_PART repeated_place locate(u32 index) const {
    return {start(located(index)), repeat_step * copy.stride, repeat_step * copy.pitch,
            static_cast<int>(count - located(index))};
  }

  /// The same for the run that has quad `item`, which is `within` bytes after its first quad.
  INTERLANE_KERNEL_PART repeated_place locate_quad(u32 item, u32& within) const {
    const u32 index = copy.quads_per_excerpt.divide(item);
    within = (item - index * copy.quads_per_excerpt.value) * quad_bytes;
    return locate(index);
  }
};

/// The quads that the runs touch, for a load. Without excerpts, nothing repeats.
struct touched_quads {
  const stage_runs& runs;

  /// Whether every quad lies in the buffer, even one that a run only begins or ends in.
  INTERLANE_KERNEL_PART bool is_readable() const {
    const u64 end = runs.start(runs.count - 1).global + runs.bytes;
    return runs.copy.may_read(runs.origin / quad_bytes * quad_bytes,
                              (end + quad_bytes - 1) / quad_bytes * quad_bytes);
  }

  INTERLANE_KERNEL_PART u32 items() const {
    return runs.copy.excerpt_bytes != 0
               ? located_among(runs.count) * runs.copy.quads_per_excerpt.value
               : (runs.copy.offset % quad_bytes + runs.bytes + quad_bytes - 1) / quad_bytes;
  }

  INTERLANE_KERNEL_PART repeated_place locate(u32 item) const {
    u32 within = 0;
    repeated_place place = runs.locate_quad(item, within);
    const auto at = static_cast<int>(within - place.first.shared % quad_bytes);
    place.first = place.first + at;
    if (at >= static_cast<int>(runs.bytes)) place.left = 0;
    return place;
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
  const u32 jobs = (walk.items() + warp_lanes - 1) / warp_lanes;
  INTERLANE_NO_UNROLL
  for (u32 turn = self.assign_jobs(jobs); turn < jobs; turn += self.warps) {
    const repeated_place place = walk.locate(turn * warp_lanes + self.lane);
    quad values[repeats];
    INTERLANE_UNROLL
    for (u32 i = 0; i < repeats; ++i) {
      if (place.has(i)) values[i] = memory.template load_global<quad>(place.at(i).global);
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < repeats; ++i) {
      if (place.has(i)) stage_quad(memory, order, place.at(i).shared, values[i]);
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

/// For a block at an end of the buffer.
template <class Memory>
INTERLANE_KERNEL_PART void load_with_care(Memory& memory, thread_context& self, swizzle order,
                                          const touched_quads& walk) {
  const stage& copy = walk.runs.copy;
  const u32 items = walk.items();
  INTERLANE_NO_UNROLL
  for (u32 item = self.assign_lanes(items); item < items; item += self.threads()) {
    const repeated_place place = walk.locate(item);
    INTERLANE_NO_UNROLL
    for (u32 i = 0; i < repeats && place.has(i); ++i) {
      const auto [global, shared] = place.at(i);
      stage_quad(memory, order, shared,
                 copy.may_read(global, global + quad_bytes)
                     ? memory.template load_global<quad>(global)
                     : load_edge(memory, copy, global));
    }
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void load_stage(Memory& memory, thread_context& self, const stage& copy) {
  const swizzle order = copy.order;
  plain_quads whole = quads_of_block(copy, self.work.from, self);
  if (!self.is_inner() || copy.plain_quads == 0) {
    const stage_runs runs(copy, self.work.from, self);
    const touched_quads walk{runs};
    if (!walk.is_readable()) return load_with_care(memory, self, order, walk);
    if (copy.excerpt_bytes != 0) return load_quads(memory, self, order, walk);
    whole.quads = walk.items();
  }
  load_quads(memory, self, order, whole);
}

/// Writes the sectors that lie wholly in a run.
template <class Memory>
INTERLANE_KERNEL_PART void store_sectors(Memory& memory, thread_context& self, swizzle order,
                                         const stage_runs& runs) {
  const u32 items = located_among(runs.count) * whole_sector_quads(runs.bytes);
  INTERLANE_NO_UNROLL
  for (u32 item = self.assign_lanes(items); item < items; item += self.threads()) {
    u32 within = 0;
    repeated_place place = runs.locate_quad(item, within);
    const u32 skipped = -static_cast<u32>(place.first.global) % sector_bytes;
    if (skipped + (within | (sector_bytes - 1)) >= runs.bytes) continue;
    place.first = place.first + static_cast<int>(skipped + within);
    INTERLANE_UNROLL
    for (u32 i = 0; i < repeats; ++i) {
      if (!place.has(i)) break;
      memory.store_global(place.at(i).global, staged_quad(memory, order, place.at(i).shared));
    }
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
  const u32 items = located_among(runs.count) * run_lanes;
  INTERLANE_NO_UNROLL
  for (u32 item = self.assign_lanes(items); item < items; item += self.threads()) {
    const repeated_place start = runs.locate(item / run_lanes);
    const u32 lead = start.first.global % sector_bytes;
    const u32 last = (lead + runs.bytes) / sector_bytes * sector_bytes;
    // An offset before the run wraps around to a huge one, and so fails the test against the run's
    // length.
    const auto store = [&](bool wanted, u32 at) {
      if (!wanted || at >= runs.bytes) return;
      repeated_place place = start;
      place.first = start.first + at;
      INTERLANE_UNROLL
      for (u32 i = 0; i < repeats; ++i) {
        const auto [global, shared] = place.at(i);
        if (place.has(i))
          memory.store_global(global, load_staged<Size, true>(memory, order, shared));
      }
    };
    store(lead != 0 && last != 0, in_sector - lead);
    store(true, last + in_sector - lead);
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void store_stage(Memory& memory, thread_context& self, const stage& copy) {
  const swizzle order = copy.order;
  if (self.is_inner() && copy.plain_quads != 0) {
    const plain_quads walk = quads_of_block(copy, self.work.to, self);
    INTERLANE_NO_UNROLL
    for (u32 index = self.assign_lanes(walk.quads); index < walk.quads; index += self.threads())
      memory.store_global(walk.at(index).global, staged_quad(memory, order, walk.at(index).shared));
    return;
  }
  const stage_runs runs(copy, self.work.to, self);
  store_sectors(memory, self, order, runs);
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
