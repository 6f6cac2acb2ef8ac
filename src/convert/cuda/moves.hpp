#pragma once

// Carries the atoms of a job from their source to their destination. A lane keeps its records for
// the whole job, so that each further move costs little more than its accesses.

#include "convert/cuda/atoms.hpp"

namespace interlane::detail::cuda {

/// One atom of neighbouring records, as it lies in a column: at most a chunk.
template <u32 Size, u32 Records>
struct atom_vector {
  using atom = unsigned_of<Size>;
  using bits = std::conditional_t<Records == 1, atom, words<(Records * Size + 3) / 4>>;

  INTERLANE_KERNEL_PART static atom get(const bits& from, u32 i) {
    if constexpr (Records == 1) {
      return from;
    } else if constexpr (Size == 8) {
      return from.at[2 * i] | u64{from.at[2 * i + 1]} << 32;
    } else {
      return static_cast<atom>(from.at[i * Size / 4] >> i * Size % 4 * 8);
    }
  }

  INTERLANE_KERNEL_PART static void add(bits& to, u32 i, atom value) {
    if constexpr (Records == 1) {
      to = value;
    } else {
      to.at[i * Size / 4] |= static_cast<u32>(value) << i * Size % 4 * 8;
      if constexpr (Size == 8) to.at[2 * i + 1] = static_cast<u32>(value >> 32);
    }
  }
};

/// A lane's records on one side of a job.
template <u32 Size, u32 Records>
class lane_end {
 public:
  using vector = atom_vector<Size, Records>;
  using bits = typename vector::bits;

  INTERLANE_KERNEL_PART lane_end(const side& tiles, access kind, u32 lane_step, u32 block_first,
                                 u32 record)
      : kind_(kind),
        lane_step_(lane_step),
        tiles_per_record_(tiles.width.value == 1 ? 1 : 0),
        tile_lane_step_(tiles.width.value == 1 ? 0 : lane_step),
        place_(tiles, is_staged() ? record : block_first + record) {}

  INTERLANE_KERNEL_PART bool is_staged() const { return kind_ >= access::staged; }

  template <class Memory>
  INTERLANE_KERNEL_PART bits load_global(Memory& memory, const endpoint& at) const {
    const u64 address = place_.in_global(at, lane_step_);
    if constexpr (Records == 1 && Size > 1) {
      if (kind_ == access::global_misaligned) return load_misaligned<Size>(memory, address);
    }
    return memory.template load_global<bits>(address);
  }

  template <class Memory>
  INTERLANE_KERNEL_PART bits load_by_word(Memory& memory, const endpoint& at) const {
    const u64 address = place_.in_global(at, lane_step_);
    bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i)
      vector::add(value, i, memory.template load_global<unsigned_of<Size>>(address + i * Size));
    return value;
  }

  template <class Memory>
  INTERLANE_KERNEL_PART bits load_shared(Memory& memory, const endpoint& at) const {
    return Size == 1 || kind_ == access::staged ? gather<true>(memory, at)
                                                : gather<false>(memory, at);
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void store(Memory& memory, const endpoint& at, const bits& value) const {
    if (is_staged()) {
      return Size == 1 || kind_ == access::staged ? scatter<true>(memory, at, value)
                                                  : scatter<false>(memory, at, value);
    }
    const u64 address = place_.in_global(at, lane_step_);
    if constexpr (Records == 1 && Size > 1) {
      if (kind_ == access::global_misaligned) return store_misaligned<Size>(memory, address, value);
    }
    memory.store_global(address, value);
  }

 private:
  INTERLANE_KERNEL_PART u32 record_step(const endpoint& at) const {
    return tile_lane_step_ + tiles_per_record_ * static_cast<u32>(at.stride);
  }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART bits gather(Memory& memory, const endpoint& at) const {
    bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i) {
      vector::add(value, i,
                  load_staged<Size, Aligned>(
                      memory, at.order(), place_.in_stage(at, lane_step_) + i * record_step(at)));
    }
    return value;
  }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART void scatter(Memory& memory, const endpoint& at, const bits& value) const {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i) {
      store_staged<Size, Aligned>(memory, at.order(),
                                  place_.in_stage(at, lane_step_) + i * record_step(at),
                                  vector::get(value, i));
    }
  }

  access kind_;
  u32 lane_step_;
  u32 tiles_per_record_;  ///< With the next, the way to the neighbouring record without a branch.
  u32 tile_lane_step_;
  position place_;
};

/// Moves `Records` records of the block, from `record` on.
template <u32 Size, u32 Records, class Memory>
INTERLANE_KERNEL_PART void run_moves(Memory& memory, const thread_context& self, const job& task,
                                     u32 record) {
  using end = lane_end<Size, Records>;
  const end from(self.work.from, task.from, task.lane_step, self.first, record);
  const end to(self.work.to, task.to, task.lane_step, self.first, record);
  const move* moves = self.work.array_at<move>(self.work.moves_at) + task.first_move + lane_zero();
  const u32 count = task.moves;
  if (from.is_staged()) {
    INTERLANE_NO_UNROLL
    for (u32 i = 0; i < count; ++i)
      to.store(memory, moves[i].to, from.load_shared(memory, moves[i].from));
    return;
  }
  constexpr u32 depth = load_depth(Size * vector_records(Size));
  typename end::bits values[depth] = {};
  if (Size == 4 && Records > 1 && task.from == access::global_by_word) {
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (i < count) values[i] = from.load_by_word(memory, moves[i].from);
    }
  } else {
    INTERLANE_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      if (i < count) values[i] = from.load_global(memory, moves[i].from);
    }
  }
  // The values move up instead of the loop being unrolled: a record of mixed sizes would otherwise
  // run more code than the instruction cache holds.
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    to.store(memory, moves[i].to, values[0]);
    INTERLANE_UNROLL
    for (u32 next = 1; next < depth; ++next) values[next - 1] = values[next];
  }
}

/// `first` is the warp's first record in the block.
template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void run_job(Memory& memory, const thread_context& self, const job& task,
                                   u32 first) {
  constexpr u32 records = vector_records(Size);
  u32 single = first + self.lane;
  if (task.lane_records == records) {
    const u32 record = first + self.lane * records;
    if (record + records <= self.count) run_moves<Size, records>(memory, self, task, record);
    // The warp in whose records the block ends takes those after the last whole vector singly.
    if (self.count - first >= warp_lanes * records) return;
    single = self.count / records * records + self.lane;
  }
  if (single < self.count) run_moves<Size, 1>(memory, self, task, single);
}

}  // namespace interlane::detail::cuda
