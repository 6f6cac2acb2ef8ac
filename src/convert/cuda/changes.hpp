#pragma once

// Phase 2 of a conversion that changes values. A lane loads the numbers of a few moves into its
// registers, changes them there (numbers.hpp), and stores them. Each of the three chooses its code
// once for all of those numbers, so that any source meets any change and any destination.

#include "convert/cuda/atoms.hpp"
#include "convert/cuda/numbers.hpp"

namespace interlane::detail::cuda {

/// Which of its block's records a lane takes: neighbours, or else ones that are a warp apart.
struct lane_records {
  u32 first;
  bool are_neighbours;
  u32 block_count;

  INTERLANE_KERNEL_PART bool has(u32 i) const {
    return are_neighbours || first + i * warp_lanes < block_count;
  }
};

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

/// The source or the destination of a job, as one lane sees it.
template <class Word>
class number_end {
 public:
  using numbers = lane_numbers<Word>;
  static constexpr u32 records = numbers::records;

  INTERLANE_KERNEL_PART number_end(const side& tiles, const batch_end& common, access kind,
                                   u32 lane_step, u32 block_first, const lane_records& mine)
      : tiles_(tiles),
        common_(common),
        mine_(mine),
        kind_(kind == access::global && !mine.are_neighbours ? access::global_by_word : kind),
        lane_step_(lane_step),
        origin_(kind == access::staged || kind == access::staged_misaligned ? 0 : block_first),
        first_offset_(position(tiles, origin_ + mine.first).offset(common.stride, lane_step)) {}

  template <class Memory>
  INTERLANE_KERNEL_PART void load(Memory& memory, numbers& held, const move* moves,
                                  u32 size) const {
    if (kind_ == access::none)
      return held.for_each([&](u32 m, u32 i) { held.at[m][i] = static_cast<Word>(moves[m].from); });
    with_size<Word>(size, [&]<u32 Size>(std::integral_constant<u32, Size>) {
      if (kind_ == access::global) return load_vectors<Size>(memory, held, moves);
      if (kind_ >= access::staged) {
        const auto at = offsets<u32>();
        const swizzle order = common_.order;
        const auto gather = [&]<bool Aligned>(std::bool_constant<Aligned>) {
          held.for_each([&](u32 m, u32 i) {
            held.at[m][i] = load_staged<Size, Aligned>(memory, order,
                                                       static_cast<u32>(moves[m].from) + at.of[i]);
          });
        };
        return Size == 1 || kind_ == access::staged ? gather(std::true_type())
                                                    : gather(std::false_type());
      }
      const auto at = offsets<u64>();
      if (Size == 1 || kind_ == access::global_by_word) {
        return held.for_each([&](u32 m, u32 i) {
          held.at[m][i] = memory.template load_global<unsigned_of<Size>>(moves[m].from + at.of[i]);
        });
      }
      held.for_each([&](u32 m, u32 i) {
        held.at[m][i] = load_misaligned<Size>(memory, moves[m].from + at.of[i]);
      });
    });
  }

  /// `bits_put` are the only ones that a merged store replaces.
  template <class Memory>
  INTERLANE_KERNEL_PART void store(Memory& memory, const numbers& held, const move* moves, u32 size,
                                   const u64& bits_put) const {
    if (kind_ == access::none) return;
    if (kind_ == access::merged || kind_ == access::global_misaligned)
      return store_by_byte(memory, held, moves, size, bits_put);
    with_size<Word>(size, [&]<u32 Size>(std::integral_constant<u32, Size>) {
      using number = unsigned_of<Size>;
      if (kind_ == access::global) return store_vectors<Size>(memory, held, moves);
      if (kind_ == access::global_by_word) {
        const auto at = offsets<u64>();
        return held.for_each([&](u32 m, u32 i) {
          if (mine_.has(i))
            memory.store_global(moves[m].to + at.of[i], static_cast<number>(held.at[m][i]));
        });
      }
      const auto at = offsets<u32>();
      const swizzle order = common_.order;
      const auto scatter = [&]<bool Aligned>(std::bool_constant<Aligned>) {
        held.for_each([&](u32 m, u32 i) {
          if (!mine_.has(i)) return;
          store_staged<Size, Aligned>(memory, order, static_cast<u32>(moves[m].to) + at.of[i],
                                      static_cast<number>(held.at[m][i]));
        });
      };
      Size == 1 || kind_ == access::staged ? scatter(std::true_type()) : scatter(std::false_type());
    });
  }

 private:
  template <u32 Bytes>
  using vector = std::conditional_t<Bytes == quad_bytes, quad, unsigned_of<Bytes>>;

  template <class Offset>
  struct record_offsets {
    Offset of[records];
  };

  /// A record past the block's end gets the first one's place, so that loading it is harmless.
  template <class Offset>
  INTERLANE_KERNEL_PART record_offsets<Offset> offsets() const {
    record_offsets<Offset> made{{static_cast<Offset>(first_offset_)}};
    if (mine_.are_neighbours) {
      const auto step = static_cast<Offset>(tiles_.width.value == 1 ? common_.stride : lane_step_);
      INTERLANE_UNROLL
      for (u32 i = 1; i < records; ++i) made.of[i] = made.of[i - 1] + step;
      return made;
    }
    INTERLANE_UNROLL
    for (u32 i = 1; i < records; ++i) {
      const position place(tiles_, origin_ + mine_.first + (mine_.has(i) ? i * warp_lanes : 0));
      made.of[i] = static_cast<Offset>(place.offset(common_.stride, lane_step_));
    }
    return made;
  }

  template <u32 Size, class Memory>
  INTERLANE_KERNEL_PART void load_vectors(Memory& memory, numbers& held, const move* moves) const {
    using loaded = vector<Size * records>;
    loaded all[moves_at_once] = {};
    held.for_each_move([&](u32 m) {
      all[m] = memory.template load_global<loaded>(moves[m].from + first_offset_);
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
  INTERLANE_KERNEL_PART void store_vectors(Memory& memory, const numbers& held,
                                           const move* moves) const {
    held.for_each_move([&](u32 m) {
      using stored = vector<Size * records>;
      stored all{};
      INTERLANE_UNROLL
      for (u32 i = 0; i < records; ++i) {
        const auto number = static_cast<unsigned_of<Size>>(held.at[m][i]);
        if constexpr (Size < sizeof(Word)) {
          all |= static_cast<stored>(stored{number} << 8 * Size * i);
        } else {
          all.at[i * Size / 4] = static_cast<u32>(number);
          if constexpr (Size == 8) all.at[2 * i + 1] = static_cast<u32>(number >> 32);
        }
      }
      memory.store_global(moves[m].to + first_offset_, all);
    });
  }

  template <class Memory>
  INTERLANE_KERNEL_PART void store_by_byte(Memory& memory, const numbers& held, const move* moves,
                                           u32 size, u64 bits_put) const {
    const auto at = offsets<u64>();
    INTERLANE_NO_UNROLL
    for (u32 byte = 0; byte < size; ++byte) {
      const auto kept = static_cast<u8>(kind_ == access::merged ? ~bits_put >> 8 * byte : 0);
      if (kept == 0xFF) continue;
      held.for_each([&](u32 m, u32 i) {
        if (!mine_.has(i)) return;
        const u64 address = moves[m].to + at.of[i] + byte;
        const u8 old = kept != 0 ? memory.template load_global<u8>(address) & kept : 0;
        memory.store_global(address, static_cast<u8>(old | held.at[m][i] >> 8 * byte));
      });
    }
  }

  const side& tiles_;
  const batch_end& common_;
  const lane_records& mine_;
  access kind_;
  u32 lane_step_;
  u32 origin_;  ///< The block's first record, as this end counts.
  u64 first_offset_;
};

/// `first` is the warp's first record in the block.
template <class Word, class Memory>
INTERLANE_KERNEL_PART void run_changes(Memory& memory, const thread_context& self, const job& task,
                                       u32 first) {
  constexpr u32 records = lane_numbers<Word>::records;
  // The warp in which the block ends spreads its records, so that no vector is partly outside.
  const bool are_neighbours = task.lane_records != 1 && first + warp_lanes * records <= self.count;
  const lane_records mine{first + self.lane * (are_neighbours ? records : 1), are_neighbours,
                          self.count};
  if (mine.first >= self.count) return;
  const changing_batch& common = *memory.in_bulk(self.work.array_at<changing_batch>(task.batch_at));
  const move* moves = memory.in_bulk(self.work.array_at<move>(task.moves_at));
  const number_end<Word> from(self.work.from, common.from, task.from, common.source_lane_step,
                              self.first, mine);
  const number_end<Word> to(self.work.to, common.to, task.to, task.lane_step, self.first, mine);
  number_changer<Word> changer(common);
  INTERLANE_NO_UNROLL
  for (u32 left = task.moves; left > 0; moves += moves_at_once) {
    lane_numbers<Word> held{{}, left < moves_at_once ? left : moves_at_once};
    from.load(memory, held, moves, changer.steps().from_size);
    changer.change(held, operands_of(moves, common));
    to.store(memory, held, moves, changer.steps().to_size, common.bits_put);
    left -= held.moves;
  }
  if (!changer.all_fit() && changer.steps().is_checked && self.work.misfit != 0)
    memory.store_global(self.work.misfit, u32{1});
}

template <class Memory>
INTERLANE_KERNEL_PART void run_changing_job(Memory& memory, const thread_context& self,
                                            const job& task, u32 first) {
  task.size == 8 ? run_changes<u64>(memory, self, task, first)
                 : run_changes<u32>(memory, self, task, first);
}

}  // namespace interlane::detail::cuda
