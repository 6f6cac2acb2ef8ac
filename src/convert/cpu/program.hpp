#pragma once

// What the CPU does to each block of records: a list of transpositions and plain copies.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "convert/cpu/kernels.hpp"
#include "convert/routes.hpp"

namespace interlane::detail::cpu {

enum class owner : std::uint32_t { source, target, scratch };

/// Bytes that every record has at one place.
struct operand {
  owner side;
  std::uint32_t group;
  std::ptrdiff_t offset;
  std::ptrdiff_t size;
  std::ptrdiff_t tile_stride;
};

struct window_step {
  window_shape shape;
  bool gather;  ///< From records to columns, or else back.
  bool triples = false;
  unsigned wide = 0;
  unsigned narrow = 0;
  unsigned square_leaf_bytes = 0;  ///< Unless it is 0, the window is a square.
};

/// Windows run first, since they write zeros where they have no leaf.
struct step_list {
  std::vector<window_step> windows;
  std::vector<copy_shape> copies;
  std::vector<operand> operands;  ///< Those of each step in turn.
};

/// Leaves of 1 or 2 bytes that make no square cross a window together as one word. The words rest
/// in a scratch column, which a second window, of four records a row, takes apart or puts together.
inline constexpr std::size_t scratch_word_bytes = 4;

struct program {
  step_list fast;
  step_list exact;            ///< The same conversion by copies alone.
  std::size_t least_run = 0;  ///< The fewest records that the windows can take.
  std::size_t margin = 0;     ///< How many records past its last one a window may touch.
};

program compile(const routing& routes);

}  // namespace interlane::detail::cpu
