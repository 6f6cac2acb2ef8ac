#pragma once

// A program's steps with their addresses filled in, to be run on one block after another.

#include <cstddef>
#include <vector>

#include "convert/cpu/program.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

inline constexpr std::size_t most_block_records = 2048;

struct scratch_columns {
  // The extra line takes a window's spill, and keeps the columns off each other's cache sets.
  alignas(line_bytes) std::byte bytes[window_words][most_block_records * scratch_word_bytes + line_bytes];
};

/// Runs of records in which every operand is a plain strided array.
struct block_shape {
  std::size_t runs;
  std::size_t length;

  std::size_t size() const { return runs * length; }
};

/// The longest block of at most `count` records at the start of both sides.
block_shape next_block(const records& from, const records& to, std::size_t count);

class call_list {
 public:
  call_list(const kernel_set& kernels, scratch_columns& scratch) : kernels_(kernels), scratch_(scratch) {}

  /// Aims the calls at the first block of both sides. After each run() a side moves on by its
  /// `advance` in records, which must be whole tiles or stay within one. With `exact`, no byte outside
  /// the block is touched.
  void bind(const program& steps, block_shape shape, const records& from, std::size_t from_advance,
            const records& to, std::size_t to_advance, bool exact = false);

  void run(memory_work* work);

 private:
  struct bound_window {
    window_kernel kernel;
    window_call call;
    std::ptrdiff_t records_advance;
    std::array<std::ptrdiff_t, window_words> column_advances;
  };

  /// `repeats` calls, each a step on from the last.
  struct bound_copy {
    copy_call call;
    std::ptrdiff_t repeats;
    std::ptrdiff_t to_step;
    std::ptrdiff_t from_step;
    std::ptrdiff_t to_advance;
    std::ptrdiff_t from_advance;
  };

  const kernel_set& kernels_;
  scratch_columns& scratch_;
  std::vector<bound_window> windows_;
  std::vector<bound_copy> copies_;
};

}  // namespace interlane::detail::cpu
