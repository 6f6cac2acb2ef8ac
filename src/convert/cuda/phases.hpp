#pragma once

// A block converts its records in three phases, with a barrier between them:
//
//   source records  --1-->  stage  --2-->  stage  --3-->  destination records
//   source columns  -----------------2----------------->  destination columns
//
// Records pass through a stage in shared memory, copied in coalesced 16-byte quads. Columns, and
// the runs of a wide tile, need none: in phase 2 each lane takes one leaf of four neighbouring
// records, which is one vector in a column and four swizzled accesses in a stage. Any source can
// meet any destination there, and values change there too (changes.hpp).

#include "convert/cuda/changes.hpp"
#include "convert/cuda/moves.hpp"
#include "convert/cuda/stages.hpp"

namespace interlane::detail::cuda {

/// A kernel that changes values first asks the cache for the source of a later block.
template <class Memory>
INTERLANE_KERNEL_PART void prefetch_phase(Memory& memory, const thread_context& self, u32 block) {
  if (self.first >= self.work.prefetching_records) return;
  const auto* runs = self.work.array_at<prefetch>(self.part.prefetches_at);
  const u64 earlier = self.work.passes.divide(block);
  INTERLANE_NO_UNROLL
  for (u32 i = self.warp; i < self.part.prefetches; i += self.warps)
    memory.prefetch_global(runs[i].address + earlier * runs[i].bytes, runs[i].bytes);
}

template <class Memory>
INTERLANE_KERNEL_PART void load_phase(Memory& memory, thread_context& self) {
  const auto* stages = self.work.array_at<stage>(self.part.stages_at);
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < self.part.loads; ++i) load_stage(memory, self, stages[i]);
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < self.part.clears; ++i) clear_stage(memory, self, stages[self.part.loads + i]);
}

template <extra Extra, class Memory>
INTERLANE_KERNEL_PART void move_phase(Memory& memory, thread_context& self) {
  const u32 shift = self.work.slice_shift;
  INTERLANE_NO_UNROLL
  for (u32 turn = self.warp; turn < self.part.jobs << shift; turn += self.warps) {
    const job& task = self.work.array_at<job>(self.part.jobs_at)[turn >> shift];
    const u32 first =
        (turn & ((1U << shift) - 1)) * self.work.slice_size + task.first_warpful * warp_lanes;
    if (Extra == extra::changes && task.size >= job::changes_values) {
      run_changing_job(memory, self, task, first);
    } else {
      run_job<Extra>(memory, self, task, first);
    }
  }
}

template <class Memory>
INTERLANE_KERNEL_PART void store_phase(Memory& memory, thread_context& self) {
  const auto* stages = self.work.array_at<stage>(self.part.stages_at) + self.part.loads;
  self.jobs_assigned = 0;  // Kept through the moves, it would take a register that they need.
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < self.part.stores; ++i) store_stage(memory, self, stages[i]);
}

template <class Word, class Memory>
INTERLANE_KERNEL_PART void copy_span_words(Memory& memory, const span_copy& work, u32 first) {
  const auto address = [&](const endpoint& at, const side& tiles, u32 word) {
    const u32 record = work.words.divide(word);
    return at.address +
           position(tiles, record).offset(at.stride, work.words.value * work.word_bytes) +
           (word - record * work.words.value) * work.word_bytes;
  };
  Word values[span_words_per_thread] = {};
  INTERLANE_UNROLL
  for (u32 i = 0; i < span_words_per_thread; ++i) {
    const u32 word = first + i * span_threads;
    if (word >= work.total_words) continue;
    values[i] = memory.template load_global<Word>(address(work.source, work.from, word));
  }
  INTERLANE_UNROLL
  for (u32 i = 0; i < span_words_per_thread; ++i) {
    const u32 word = first + i * span_threads;
    if (word < work.total_words)
      memory.store_global(address(work.target, work.to, word), values[i]);
  }
}

/// The whole of the kernel for long routes, which coalesce as they are.
template <class Memory>
INTERLANE_KERNEL_PART void copy_spans(Memory& memory, const span_copy& work, u32 block,
                                      u32 thread) {
  const u32 first = block * span_threads * span_words_per_thread + thread;
  switch (work.word_bytes) {
    case 1: return copy_span_words<u8>(memory, work, first);
    case 2: return copy_span_words<u16>(memory, work, first);
    case 4: return copy_span_words<u32>(memory, work, first);
    case 8: return copy_span_words<u64>(memory, work, first);
    default: return copy_span_words<quad>(memory, work, first);
  }
}

}  // namespace interlane::detail::cuda
