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

enum class step_kind : std::uint8_t {
  segment,
  triples,
  squares,
  words,  ///< Takes a scratch column apart, or puts it together.
  panel   ///< Fills a panel, or empties it.
};

/// `wide` and `narrow` count its slots of each size.
struct segment_step {
  segment_shape shape;
  bool gather;  ///< From records to columns, or else back.
  step_kind kind;
  unsigned wide = 0;
  unsigned narrow = 0;
  std::ptrdiff_t bytes = 0;  ///< Of a square's leaves, or of each record in a panel.
};

/// Segments run before copies, since a scatter writes zeros to the bytes for which it has no leaf.
struct step_list {
  std::vector<segment_step> segments;
  std::vector<copy_shape> copies;
  merge_table merges;             ///< A list with merges has no other steps.
  std::vector<operand> operands;  ///< Those of each step in turn.
};

/// Leaves of 1 or 2 bytes that do not make a square (simd/squares.hpp) are packed into 4-byte
/// words, and each word is transposed as one slot. The words pass through a scratch column, which a
/// second step splits into the leaves' columns or builds from them.
inline constexpr std::size_t scratch_word_bytes = 4;

inline constexpr std::size_t most_block_records = 2048;

/// After its columns, the scratch memory has room for a panel: see panels.hpp.
inline constexpr std::uint32_t panel_group = segment_words;
inline constexpr std::ptrdiff_t panel_bytes = 2 * line_bytes;
inline constexpr std::size_t panel_records = 128;

struct program {
  step_list fast;
  step_list exact;            ///< By copies alone, which touch no byte outside the leaves.
  std::size_t least_run = 0;  ///< The shortest run that the segment steps can take.
  std::size_t margin = 0;     ///< How many records past its last one a segment may touch.
  std::size_t most_records = most_block_records;  ///< In a block, for the scratch memory to hold.
};

program compile(const routing& routes);

}  // namespace interlane::detail::cpu
