#pragma once

// A program's steps with their addresses filled in, to be run on one block after another.

#include <cstddef>
#include <vector>

#include "convert/cpu/pacer.hpp"
#include "convert/cpu/program.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

struct scratch_columns {
  // The extra line absorbs stores that pass a column's end, and puts the columns in different cache
  // sets.
  alignas(line_bytes)
      std::byte bytes[segment_words][most_block_records * scratch_word_bytes + line_bytes];
  alignas(line_bytes) std::byte panel[panel_records * panel_bytes];
};

/// The longest block of at most `count` records at the start of both sides.
block next_block(const records& from, const records& to, std::size_t count);

class call_list {
 public:
  call_list(const kernel_set& kernels, scratch_columns& scratch)
      : kernels_(kernels), scratch_(scratch) {}

  /// Fills in the steps' addresses from the first record of each side, for runs that start `pitch`
  /// records apart. Every block has the same scratch memory, and the same on the side `reused`.
  void bind(const step_list& steps, std::size_t pitch, const records& from, const records& to,
            owner reused = owner::scratch);

  /// If the steps include segments, a run may be shorter than the pitch only in a block of one run.
  void run(const block& part, memory_work& work) const;

  /// The same without merges. It tells `pace` of each step, so `work` has no queues.
  void run(const block& part, memory_work& work, pacer& pace) const;

 private:
  const kernel_set& kernels_;
  scratch_columns& scratch_;
  const step_list* steps_ = nullptr;
  std::vector<cursor> cursors_;
};

}  // namespace interlane::detail::cpu
