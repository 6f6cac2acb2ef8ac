#pragma once

// Carries the atoms of a job from their source to their destination. A lane keeps its records for
// the whole job, so that each further move costs little more than its accesses.

#include "convert/cuda/atoms.hpp"

namespace interlane::detail::cuda {

/// One atom of neighbouring records, as it lies in a column: at most a quad.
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

/// Accesses a lane's records in the source or the destination of a job. Each function's `at` is the
/// matching address of a move.
template <u32 Size, u32 Records, extra Extra>
class lane_end {
 public:
  using vector = atom_vector<Size, Records>;
  using bits = typename vector::bits;

  INTERLANE_KERNEL_PART lane_end(const side& tiles, const batch_end& common, access kind,
                                 u32 lane_step, u32 block_first, u32 record)
      : kind_(kind),
        order_(common.order),
        record_step_(tiles.width.value == 1 ? static_cast<u32>(common.stride) : lane_step),
        offset_(position(tiles, is_staged() ? record : block_first + record)
                    .offset(common.stride, lane_step)) {}

  INTERLANE_KERNEL_PART bool is_staged() const { return kind_ >= access::staged; }
  INTERLANE_KERNEL_PART bool is_staged_by_atom() const { return kind_ == access::staged; }

  template <class Memory>
  INTERLANE_KERNEL_PART bits load_global(Memory& memory, u64 at) const {
    return memory.template load_global<bits>(at + offset_);
  }

  template <class Memory>
  INTERLANE_KERNEL_PART bits load_by_word(Memory& memory, u64 at) const {
    bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i) {
      vector::add(value, i,
                  memory.template load_global<unsigned_of<Size>>(at + offset_ + i * Size));
    }
    return value;
  }

  /// From a stage, or from a misaligned place in global memory.
  template <class Memory>
  INTERLANE_KERNEL_PART bits load_in_pieces(Memory& memory, u64 at) const {
    if constexpr (Records == 1 && Size > 1) {
      if (!is_staged()) return load_misaligned<Size>(memory, at + offset_);
    }
    if constexpr (may_have_words) {
      if (kind_ == access::staged_by_word) return gather_words(memory, at);
    }
    return Size == 1 || kind_ == access::staged ? gather<true>(memory, at)
                                                : gather<false>(memory, at);
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void store(Memory& memory, u64 at, const bits& value) const {
    if constexpr (may_have_words) {
      if (kind_ == access::staged_by_word) return scatter_words(memory, at, value);
    }
    if (is_staged()) {
      return Size == 1 || kind_ == access::staged ? scatter<true>(memory, at, value)
                                                  : scatter<false>(memory, at, value);
    }
    if constexpr (Records == 1 && Size > 1) {
      if (kind_ == access::global_misaligned)
        return store_misaligned<Size>(memory, at + offset_, value);
    }
    memory.store_global(at + offset_, value);
  }

 private:
  // Any more code in the kernel that changes values slows its other jobs, by up to a tenth.
  static constexpr bool may_have_words = Records > 1 && Size < 4 && Extra != extra::changes;

  INTERLANE_KERNEL_PART u32 in_stage(u64 at, u32 record) const {
    return static_cast<u32>(at + offset_) + record * record_step_;
  }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART bits gather(Memory& memory, u64 at) const {
    bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i)
      vector::add(value, i, load_staged<Size, Aligned>(memory, order_, in_stage(at, i)));
    return value;
  }

  template <bool Aligned, class Memory>
  INTERLANE_KERNEL_PART void scatter(Memory& memory, u64 at, const bits& value) const {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Records; ++i)
      store_staged<Size, Aligned>(memory, order_, in_stage(at, i), vector::get(value, i));
  }

  template <class Memory>
  INTERLANE_KERNEL_PART bits gather_words(Memory& memory, u64 at) const {
    bits value{};
    INTERLANE_UNROLL
    for (u32 i = 0; i < Size; ++i)
      value.at[i] = load_staged<4, true>(memory, order_, in_stage(at, 0) + 4 * i);
    return value;
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void scatter_words(Memory& memory, u64 at, const bits& value) const {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Size; ++i)
      store_staged<4, true>(memory, order_, in_stage(at, 0) + 4 * i, value.at[i]);
  }

  access kind_;
  swizzle order_;
  u32 record_step_;  ///< In a stage.
  u64 offset_;
};

/// Runs `count` moves from global memory, at most `Depth`, with all of their loads in flight.
template <u32 Depth, u32 Size, u32 Records, extra Extra, class Memory>
INTERLANE_KERNEL_PART void move_from_global(Memory& memory,
                                            const lane_end<Size, Records, Extra>& from,
                                            const lane_end<Size, Records, Extra>& to, bool by_word,
                                            const move* moves, u32 count) {
  typename lane_end<Size, Records, Extra>::bits values[Depth] = {};
  if (Size == 4 && Records > 1 && by_word) {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Depth; ++i) {
      if (i < count) values[i] = from.load_by_word(memory, moves[i].from);
    }
  } else {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Depth; ++i) {
      if (i < count) values[i] = from.load_global(memory, moves[i].from);
    }
  }
  // Only 1-byte atoms on their way into a stage get an unrolled loop. Their stores do too little
  // work to hide the overhead of the loop below.
  if (Size == 1 && Records > 1 && to.is_staged_by_atom()) {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Depth; ++i) {
      if (i < count) to.store(memory, moves[i].to, values[i]);
    }
    return;
  }
  // Registers cannot be indexed, so each turn shifts the values down by one. Unrolling would avoid
  // that, but a record of mixed sizes would then run more code than the instruction cache holds.
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    to.store(memory, moves[i].to, values[0]);
    INTERLANE_UNROLL
    for (u32 next = 1; next < Depth; ++next) values[next - 1] = values[next];
  }
}

/// Moves `Records` records of the block, from `record` on.
template <u32 Size, u32 Records, extra Extra, class Memory>
INTERLANE_KERNEL_PART void run_moves(Memory& memory, const thread_context& self, const job& task,
                                     u32 record) {
  using end = lane_end<Size, Records, Extra>;
  const batch& common = *memory.in_bulk(self.work.array_at<batch>(task.batch_at));
  constexpr bool has_teams = Records > 1 && Extra == extra::teams;
  const u32 team_shift = has_teams ? task.team_shift : 0;
  const u32 count = task.moves >> team_shift;
  const move* moves = memory.in_bulk(self.work.array_at<move>(task.moves_at)) +
                      (has_teams ? (self.lane << team_shift) / warp_lanes * count : 0);
  const end from(self.work.from, common.from, task.from, task.lane_step, self.first, record);
  const end to(self.work.to, common.to, task.to, task.lane_step, self.first, record);
  // For 1-byte atoms on their way out of a stage, the tests of the loop below would be a third of
  // its instructions.
  if (Size == 1 && Records > 1 && Extra != extra::changes && from.is_staged_by_atom() &&
      !to.is_staged()) {
    INTERLANE_NO_UNROLL
    for (u32 i = 0; i < count; ++i)
      to.store(memory, moves[i].to, from.load_in_pieces(memory, moves[i].from));
    return;
  }
  if (task.from >= access::global_misaligned) {
    INTERLANE_NO_UNROLL
    for (u32 i = 0; i < count; ++i)
      to.store(memory, moves[i].to, from.load_in_pieces(memory, moves[i].from));
    return;
  }
  constexpr u32 depth = load_depth(Size * vector_records(Size));
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < count; i += depth) {
    move_from_global<depth>(memory, from, to, task.from == access::global_by_word, moves + i,
                            count - i < depth ? count - i : depth);
  }
}

template <bool Vectors, extra Extra, class Memory>
INTERLANE_KERNEL_PART void run_moves_of_any_size(Memory& memory, const thread_context& self,
                                                 const job& task, u32 record) {
  if (task.size == 4) {
    run_moves<4, Vectors ? vector_records(4) : 1, Extra>(memory, self, task, record);
  } else if (task.size == 8) {
    run_moves<8, Vectors ? vector_records(8) : 1, Extra>(memory, self, task, record);
  } else if (task.size == 2) {
    run_moves<2, Vectors ? vector_records(2) : 1, Extra>(memory, self, task, record);
  } else {
    run_moves<1, Vectors ? vector_records(1) : 1, Extra>(memory, self, task, record);
  }
}

/// Calls `run` with whether the lane takes a vector of records, and with the first of them. `first`
/// is the warp's first record in the block. The vector code for all atom sizes is kept
/// contiguous, apart from the scalar code, so that its parts do not compete for the same sets of
/// the instruction cache. Each kernel takes the two in the order in which nvcc 13.0 does not spill.
template <extra Extra, class Run>
INTERLANE_KERNEL_PART void run_lanes(const thread_context& self, const job& task, u32 first,
                                     const Run& run) {
  const u32 records = task.lane_records;
  const auto run_vector = [&] {
    const u32 lane = self.lane & (warp_lanes - 1) >> (Extra == extra::teams ? task.team_shift : 0);
    const u32 record = first + lane * records;
    if (records != 1 && record + records <= self.count) run(std::true_type(), record);
  };
  if (Extra != extra::changes) run_vector();
  // If the block ends within this warp's records, those after the last whole vector go one to a
  // lane.
  if (records == 1 || self.count - first < warp_lanes * records) {
    const u32 single = (records == 1 ? first : self.count & ~(records - 1)) + self.lane;
    if (single < self.count) run(std::false_type(), single);
    if (records == 1) return;
  }
  if (Extra == extra::changes) run_vector();
}

template <extra Extra, class Memory>
INTERLANE_KERNEL_PART void run_job(Memory& memory, const thread_context& self, const job& task,
                                   u32 first) {
  run_lanes<Extra>(self, task, first, [&]<bool Vectors>(std::bool_constant<Vectors>, u32 record) {
    run_moves_of_any_size<Vectors, Extra>(memory, self, task, record);
  });
}

}  // namespace interlane::detail::cuda
