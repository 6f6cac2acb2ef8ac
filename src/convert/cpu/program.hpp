#pragma once

// What the CPU does to each block of records: a list of transpositions and plain copies.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "convert/cpu/kernels.hpp"
#include "convert/routes.hpp"

namespace interlane::detail::cpu {

/// Bytes that every record has at one place. The source's groups are numbered first, then the
/// destination's, then the scratch columns.
struct operand {
  std::uint32_t group;
  std::uint32_t size;
  std::size_t offset;
};

struct window_step {
  bool gather;  ///< From records to columns, or else back.
  bool shuffles;
  unsigned fold;
  unsigned wide;
  unsigned narrow;
  operand records;
  std::array<operand, window_words> columns;
  shuffle_mask mask;
};

struct copy_step {
  operand from;
  operand to;
};

/// Leaves of 1 or 2 bytes cross a window together as one word. The words rest in a scratch column,
/// which a second window, of four records a row, takes apart or puts together.
inline constexpr std::size_t scratch_word_bytes = 4;

struct program {
  /// Run in order, before the copies: a window writes zeros where it has no leaf.
  std::vector<window_step> windows;
  std::vector<copy_step> copies;
  /// The same conversion by exact copies alone.
  std::vector<copy_step> exact;

  std::size_t scratch_columns = 0;
  std::size_t least_run = 0;  ///< The fewest records that the windows can take.
  std::size_t margin = 0;     ///< How many records past its last one a window may touch.
};

program compile(const routing& routes);

}  // namespace interlane::detail::cpu
