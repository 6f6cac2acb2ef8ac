#pragma once

// Phase 2 of a conversion that changes values. A lane loads the numbers of a few moves into its
// registers, changes them there (numbers.hpp), and stores them. Each of the three chooses its code
// once for all of those numbers, so that any source meets any change and any destination.
//
// A job with fewer moves loads and changes its last one again, as the table lists it. Skipping them
// would leave registers undefined on some paths, and nvcc 13.0 then spills.

#include "convert/cuda/moves.hpp"
#include "convert/cuda/numbers.hpp"

namespace interlane::detail::cuda {

template <class Visit>
INTERLANE_KERNEL_PART void for_each_move(u32 count, const Visit& visit) {
  INTERLANE_UNROLL
  for (u32 move = 0; move < moves_at_once; ++move) {
    if (move > 0 && move >= count) break;
    visit(move);
  }
}

/// Calls `visit` with a size as a constant.
template <class Word, class Visit>
INTERLANE_KERNEL_PART void with_size(u32 size, const Visit& visit) {
  if (size == 4) return visit(std::integral_constant<u32, 4>());
  if (size == 2) return visit(std::integral_constant<u32, 2>());
  if constexpr (sizeof(Word) == 8) {
    if (size == 8) return visit(std::integral_constant<u32, 8>());
  }
  visit(std::integral_constant<u32, 1>());
}

/// The source or the destination of a job, as a lane sees it that takes `Records` neighbours.
template <class Word, u32 Records>
class number_end {
 public:
  using numbers = lane_numbers<Word, Records>;

  INTERLANE_KERNEL_PART number_end(const side& tiles, const batch_end& common, access kind,
                                   u32 lane_step, u32 block_first, u32 record, u32 record_gap)
      : common_(common), kind_(kind), record_step_(static_cast<u32>(common.stride) * record_gap) {
    if (!is_staged()) record += block_first;
    if (tiles.width.value == 1) {
      offset_ = record * common.stride;
    } else {
      record_step_ = lane_step;
      offset_ = position(tiles, record).offset(common.stride, lane_step);
    }
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void load(Memory& memory, numbers& held, const move* moves,
                                  u32 size) const {
    if (kind_ == access::none)
      return held.for_each([&](u32 m, u32 i) { held.at[m][i] = static_cast<Word>(moves[m].from); });
    with_size<Word>(size, [&]<u32 Size>(std::integral_constant<u32, Size>) {
      if (is_staged()) {
        return with_alignment<Size>([&]<bool Aligned>(std::bool_constant<Aligned>) {
          const swizzle order = common_.order;
          held.for_each([&](u32 m, u32 i) {
            held.at[m][i] = load_staged<Size, Aligned>(memory, order, in_stage(moves[m].from, i));
          });
        });
      }
      if constexpr (Records > 1) {
        if (kind_ == access::global) return load_vectors<Size>(memory, held, moves);
        if (kind_ == access::global_spread) return load_each<Size, warp_lanes>(memory, held, moves);
      } else if (Size > 1 && kind_ == access::global_misaligned) {
        return held.for_each([&](u32 m, u32 i) {
          held.at[m][i] = load_misaligned<Size>(memory, moves[m].from + offset_);
        });
      }
      load_each<Size, 1>(memory, held, moves);
    });
  }

  /// `bits_put` are the only ones that a merged store replaces.
  template <class Memory>
  INTERLANE_KERNEL_PART void store(Memory& memory, const numbers& held, const move* moves,
                                   u32 count, u32 size, const u64& bits_put) const {
    if (kind_ == access::none) return;
    if constexpr (Records == 1) {
      if (kind_ == access::merged || kind_ == access::global_misaligned)
        return store_by_byte(memory, held, moves, count, size,
                             kind_ == access::merged ? ~bits_put : 0);
    }
    with_size<Word>(size, [&]<u32 Size>(std::integral_constant<u32, Size>) {
      if (Records > 1 && kind_ == access::global_spread)
        return store_spread<Size>(memory, held, moves, count);
      if (!is_staged()) return store_vectors<Size>(memory, held, moves, count);
      with_alignment<Size>([&]<bool Aligned>(std::bool_constant<Aligned>) {
        const swizzle order = common_.order;
        for_each_move(count, [&](u32 m) {
          INTERLANE_UNROLL
          for (u32 i = 0; i < Records; ++i) {
            store_staged<Size, Aligned>(memory, order, in_stage(moves[m].to, i),
                                        static_cast<unsigned_of<Size>>(held.at[m][i]));
          }
        });
      });
    });
  }

 private:
  template <u32 Bytes>
  using vector = std::conditional_t<Bytes == quad_bytes, quad, unsigned_of<Bytes>>;

  INTERLANE_KERNEL_PART bool is_staged() const { return kind_ >= access::staged; }

  INTERLANE_KERNEL_PART u32 in_stage(u64 at, u32 record) const {
    return static_cast<u32>(at) + static_cast<u32>(offset_) + record * record_step_;
  }

  template <u32 Size, class Visit>
  INTERLANE_KERNEL_PART void with_alignment(const Visit& visit) const {
    Size == 1 || kind_ == access::staged ? visit(std::true_type()) : visit(std::false_type());
  }

  template <u32 Size, u32 Gap, class Memory>
  INTERLANE_KERNEL_PART void load_each(Memory& memory, numbers& held, const move* moves) const {
    held.for_each([&](u32 m, u32 i) {
      held.at[m][i] =
          memory.template load_global<unsigned_of<Size>>(moves[m].from + offset_ + i * Gap * Size);
    });
  }

  template <u32 Size, class Memory>
  INTERLANE_KERNEL_PART void store_spread(Memory& memory, const numbers& held, const move* moves,
                                          u32 count) const {
    for_each_move(count, [&](u32 m) {
      INTERLANE_UNROLL
      for (u32 i = 0; i < Records; ++i) {
        memory.store_global(moves[m].to + offset_ + i * warp_lanes * Size,
                            static_cast<unsigned_of<Size>>(held.at[m][i]));
      }
    });
  }

  template <u32 Size, class Memory>
  INTERLANE_KERNEL_PART void load_vectors(Memory& memory, numbers& held, const move* moves) const {
    using loaded = vector<Size * Records>;
    loaded all[moves_at_once];
    for_each_move(moves_at_once, [&](u32 m) {
      all[m] = memory.template load_global<loaded>(moves[m].from + offset_);
    });
    held.for_each([&](u32 m, u32 i) {
      if constexpr (Size < sizeof(Word)) {
        held.at[m][i] = static_cast<unsigned_of<Size>>(all[m] >> 8 * Size * i);
      } else if constexpr (Size == 4) {
        held.at[m][i] = all[m].at[i];
      } else {
        held.at[m][i] = all[m].at[2 * i] | u64{all[m].at[2 * i + 1]} << 32;
      }
    });
  }

  template <u32 Size, class Memory>
  INTERLANE_KERNEL_PART void store_vectors(Memory& memory, const numbers& held, const move* moves,
                                           u32 count) const {
    for_each_move(count, [&](u32 m) {
      using stored = vector<Size * Records>;
      stored all{};
      INTERLANE_UNROLL
      for (u32 i = 0; i < Records; ++i) {
        const auto number = static_cast<unsigned_of<Size>>(held.at[m][i]);
        if constexpr (Size * Records < quad_bytes) {
          all |= static_cast<stored>(stored{number} << 8 * Size * i);
        } else {
          all.at[i * Size / 4] = static_cast<u32>(number);
          if constexpr (Size == 8) all.at[2 * i + 1] = static_cast<u32>(number >> 32);
        }
      }
      memory.store_global(moves[m].to + offset_, all);
    });
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void store_by_byte(Memory& memory, const numbers& held, const move* moves,
                                           u32 count, u32 size, u64 bits_kept) const {
    INTERLANE_NO_UNROLL
    for (u32 byte = 0; byte < size; ++byte) {
      const auto kept = static_cast<u8>(bits_kept >> 8 * byte);
      if (kept == 0xFF) continue;
      for_each_move(count, [&](u32 m) {
        const u64 address = moves[m].to + offset_ + byte;
        const u8 old = kept != 0 ? memory.template load_global<u8>(address) & kept : 0;
        memory.store_global(address, static_cast<u8>(old | held.at[m][0] >> 8 * byte));
      });
    }
  }

  const batch_end& common_;
  access kind_;
  u32 record_step_;  ///< In a stage.
  u64 offset_;
};

/// Changes `Records` records of the block, from `record` on.
template <class Word, u32 Records, class Memory>
INTERLANE_KERNEL_PART void run_changes(Memory& memory, const thread_context& self, const job& task,
                                       u32 record) {
  using end = number_end<Word, Records>;
  const changing_batch& common = *memory.in_bulk(self.work.array_at<changing_batch>(task.batch_at));
  const move* moves = memory.in_bulk(self.work.array_at<move>(task.moves_at));
  const number_steps steps = common.steps;
  const bool spreads = Records > 1 && task.to == access::global_spread;
  if (spreads) record -= self.lane * (Records - 1);
  const u32 gap = spreads ? warp_lanes : 1;
  lane_numbers<Word, Records> held;
  end(self.work.from, common.from, task.from, common.source_lane_step, self.first, record, gap)
      .load(memory, held, moves, steps.from_size());
  const bool all_fit =
      number_changer<Word, Records>(common, steps).change(held, operands_of(moves, common));
  end(self.work.to, common.to, task.to, task.lane_step, self.first, record, 1)
      .store(memory, held, moves, task.moves, steps.to_size(), common.bits_put);
  if (!all_fit && steps.has(number_steps::checks) && self.work.misfit != 0)
    memory.store_global(self.work.misfit, u32{1});
}

template <class Memory>
INTERLANE_KERNEL_PART void run_changing_job(Memory& memory, const thread_context& self,
                                            const job& task, u32 first) {
  run_lanes<extra::changes>(
      self, task, first, [&]<bool Vectors>(std::bool_constant<Vectors>, u32 record) {
        task.size == (8 | job::changes_values)
            ? run_changes<u64, Vectors ? vector_records(8) : 1>(memory, self, task, record)
            : run_changes<u32, Vectors ? vector_records(4) : 1>(memory, self, task, record);
      });
}

}  // namespace interlane::detail::cuda
