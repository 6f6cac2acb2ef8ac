#pragma once

// Carries the atoms of a batch from their source to their destination.

#include "convert/cuda/atoms.hpp"

namespace interlane::detail::cuda {

/// One atom of neighbouring records, as it lies in a column: at most a chunk.
template <u32 Size>
struct atom_vector {
  static constexpr u32 records = Size == 8 ? 2 : 4;
  static constexpr u32 word_count = records * Size / 4;
  using bits = words<word_count>;

  INTERLANE_KERNEL_PART static unsigned_of<Size> get(const bits& from, u32 i) {
    if constexpr (Size == 8) {
      return from.at[2 * i] | u64{from.at[2 * i + 1]} << 32;
    } else {
      return static_cast<unsigned_of<Size>>(from.at[i * Size / 4] >> i * Size % 4 * 8);
    }
  }

  INTERLANE_KERNEL_PART static void add(bits& to, u32 i, unsigned_of<Size> value) {
    to.at[i * Size / 4] |= static_cast<u32>(value) << i * Size % 4 * 8;
    if constexpr (Size == 8) to.at[2 * i + 1] = static_cast<u32>(value >> 32);
  }
};

/// The records of one vector in a stage.
template <u32 Size>
struct staged_vector {
  using vector = atom_vector<Size>;

  swizzle order;
  u32 address;
  u32 step;

  INTERLANE_KERNEL_PART staged_vector(const endpoint& at, const side& tiles, u32 lane_step, u32 i)
      : order(at.order()),
        address(stage_address(at, tiles, lane_step, i)),
        step(tiles.width.value == 1 ? static_cast<u32>(at.stride) : lane_step) {}

  INTERLANE_KERNEL_PART bool aligned() const { return (address | step) % (Size < 4 ? Size : 4) == 0; }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART typename vector::bits load(Memory& memory) const {
    typename vector::bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < vector::records; ++i) {
      vector::add(value, i, load_staged<Size, Aligned>(memory, order, address + i * step));
    }
    return value;
  }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART void store(Memory& memory, const typename vector::bits& value) const {
    INTERLANE_UNROLL
    for (u32 i = 0; i < vector::records; ++i) {
      store_staged<Size, Aligned>(memory, order, address + i * step, vector::get(value, i));
    }
  }
};

/// A task is one move for the 32 vectors of a warp. Covers the first `count` records of the block,
/// a multiple of four.
template <u32 Size, bool FromStage, bool ToStage, class Memory>
INTERLANE_KERNEL_PART void move_vectors(Memory& memory, thread_context& self, const batch& kind,
                                        const move* moves, u32 count) {
  using vector = atom_vector<Size>;
  using bits = typename vector::bits;
  // Shared memory answers too soon for more loads in flight to pay.
  constexpr u32 depth = FromStage ? 1 : job_depth;
  const table& work = self.work;
  const u32 shift = work.slice_shift + (Size == 8 ? 1 : 0);
  const u32 tasks = u32{kind.moves} << shift;
  const u32 jobs = (tasks + depth - 1) / depth;
  const auto record_of = [&](u32 task) {
    return ((task & ((1U << shift) - 1)) * warp_lanes + self.lane) * vector::records;
  };
  INTERLANE_NO_UNROLL
  for (u32 job = self.deal(jobs); job < jobs; job += self.warps) {
    bits values[depth] = {};
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 task = job * depth + i;
      const u32 record = record_of(task);
      if (task >= tasks || record >= count) continue;
      const endpoint& from = moves[task >> shift].from;
      if constexpr (FromStage) {
        const staged_vector<Size> at(from, work.from, kind.lane_step, record);
        values[i] = at.aligned() ? at.template load<true>(memory) : at.template load<false>(memory);
      } else {
        values[i] = memory.template load_global<bits>(
            global_address(from, work.from, Size, self.first + record));
      }
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 task = job * depth + i;
      const u32 record = record_of(task);
      if (task >= tasks || record >= count) continue;
      const endpoint& to = moves[task >> shift].to;
      if constexpr (ToStage) {
        const staged_vector<Size> at(to, work.to, kind.lane_step, record);
        at.aligned() ? at.template store<true>(memory, values[i])
                     : at.template store<false>(memory, values[i]);
      } else {
        memory.store_global(global_address(to, work.to, Size, self.first + record), values[i]);
      }
    }
  }
}

template <u32 Size, class Memory>
INTERLANE_KERNEL_PART unsigned_of<Size> load_atom(Memory& memory, const thread_context& self,
                                                  const batch& kind, const endpoint& at, u32 i) {
  const side& tiles = self.work.from;
  if (!kind.from_stage) {
    return load_unstaged<Size>(memory, global_address(at, tiles, kind.lane_step, self.first + i));
  }
  const u32 address = stage_address(at, tiles, kind.lane_step, i);
  return address % (Size < 4 ? Size : 4) == 0 ? load_staged<Size, true>(memory, at.order(), address)
                                              : load_staged<Size, false>(memory, at.order(), address);
}

template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void store_atom(Memory& memory, const thread_context& self, const batch& kind,
                                      const endpoint& at, u32 i, unsigned_of<Size> value) {
  const side& tiles = self.work.to;
  if (!kind.to_stage) {
    return store_unstaged<Size>(memory, global_address(at, tiles, kind.lane_step, self.first + i),
                                value);
  }
  const u32 address = stage_address(at, tiles, kind.lane_step, i);
  address % (Size < 4 ? Size : 4) == 0 ? store_staged<Size, true>(memory, at.order(), address, value)
                                       : store_staged<Size, false>(memory, at.order(), address, value);
}

/// A record a lane, which coalesces at any alignment and tile width.
template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void move_singly(Memory& memory, thread_context& self, const batch& kind,
                                       const move* moves) {
  constexpr u32 depth = slice_records / warp_lanes;
  const u32 shift = self.work.slice_shift;
  const u32 jobs = u32{kind.moves} << shift;
  INTERLANE_NO_UNROLL
  for (u32 job = self.deal(jobs); job < jobs; job += self.warps) {
    const move& ends = moves[job >> shift];
    const u32 first = (job & ((1U << shift) - 1)) * slice_records + self.lane;
    unsigned_of<Size> values[depth] = {};
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 record = first + i * warp_lanes;
      if (record < self.count) values[i] = load_atom<Size>(memory, self, kind, ends.from, record);
    }
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 record = first + i * warp_lanes;
      if (record < self.count) store_atom<Size>(memory, self, kind, ends.to, record, values[i]);
    }
  }
}

/// The up to three records after the last whole vector, a thread for each atom.
template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void move_remainder(Memory& memory, thread_context& self, const batch& kind,
                                          const move* moves) {
  const u32 jobs = (4 * kind.moves + warp_lanes - 1) / warp_lanes;
  INTERLANE_NO_UNROLL
  for (u32 job = self.deal(jobs); job < jobs; job += self.warps) {
    const u32 index = (job * warp_lanes + self.lane) / 4;
    const u32 record = self.count / 4 * 4 + self.lane % 4;
    if (index >= kind.moves || record >= self.count) continue;
    store_atom<Size>(memory, self, kind, moves[index].to, record,
                     load_atom<Size>(memory, self, kind, moves[index].from, record));
  }
}

template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void move_batch(Memory& memory, thread_context& self, const batch& kind) {
  const move* moves = self.work.array_at<move>(self.work.moves_at) + kind.first_move;
  if (!kind.vectors) return move_singly<Size>(memory, self, kind, moves);
  const u32 count = self.count / 4 * 4;
  if (kind.from_stage) {
    kind.to_stage ? move_vectors<Size, true, true>(memory, self, kind, moves, count)
                  : move_vectors<Size, true, false>(memory, self, kind, moves, count);
  } else {
    kind.to_stage ? move_vectors<Size, false, true>(memory, self, kind, moves, count)
                  : move_vectors<Size, false, false>(memory, self, kind, moves, count);
  }
  if (count != self.count) move_remainder<Size>(memory, self, kind, moves);
}

}  // namespace interlane::detail::cuda
