#pragma once

// The part of a kernel's table that depends only on the two geometries: which atoms each pass
// carries, and which groups it stages.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <optional>
#include <vector>

#include "convert/cuda/table.hpp"
#include "convert/routes.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {

/// The shared memory that a block gets without asking for more.
inline constexpr std::size_t most_shared_bytes = 48 << 10;

/// Longer routes have a plainer kernel, or else launches of their own (changer.hpp).
inline constexpr std::size_t longest_cut_route = 256;

inline bool is_atom_size(std::size_t size) { return size <= 8 && std::has_single_bit(size); }

/// What becomes of the results. A check keeps none.
enum class output { stored, dropped };

/// Room for a table's head, and for aligning its stages.
inline constexpr std::size_t table_overhead = sizeof(table) + alignof(stage);

struct stage_plan {
  std::size_t group;
  std::size_t begin;  ///< The offset in a tile of the first byte staged.
  u32 excerpt_bytes;  ///< 0 if whole tiles are staged.
  u32 pitch;
  divisor quads_per_excerpt;
  swizzle order;
  bool has_padding;

  /// The shared memory that this many tiles take, at the worst alignment.
  std::size_t shared_bytes(std::size_t tiles) const;
};

inline constexpr int unstaged = -1;

struct end_plan {
  leaf_place place;
  int stage = unstaged;  ///< An index into its pass's `stages`.
};

struct move_plan {
  end_plan from;
  end_plan to;
  move_operands operands = {};  ///< For a constant, `scale` has its bits.
};

/// Moves that run the same code with the same strides.
struct batch_plan {
  std::size_t first_move;
  std::size_t moves;
  std::size_t most_job_moves;
  u16 lane_step;
  u8 size;
  bool vectors;  ///< Whether the geometries allow them; the addresses may not.
  /// Only if its moves change values. It then also has each atom's sizes.
  std::optional<changing_batch> change = {};

  /// A batch that changes values lists its last move again to fill its last job.
  std::size_t listed_moves() const {
    return change ? round_up<std::size_t>(moves, moves_at_once) : moves;
  }
  std::size_t listed_move(std::size_t i) const { return first_move + std::min(i, moves - 1); }
};

struct pass_plan {
  std::vector<stage_plan> stages;  ///< The source's, then the destination's.
  std::size_t loads = 0;
  std::vector<std::size_t> prefetched;  ///< Source groups.
  std::vector<batch_plan> batches;
  std::vector<move_plan> moves;
  std::size_t record_bytes = 0;  ///< Each atom counts on the side where it is larger.
  bool changes_values = false;
  output results = output::stored;

  /// The most bytes that it adds to a table that is not packed, at any alignment.
  std::size_t table_bytes() const;
  std::size_t shared_bytes(const routing& routes, std::size_t block_records) const;
};

/// What every pass of a schedule takes as a block.
struct block_rules {
  /// A block's records are a multiple of this, so that each stage is aligned alike in every block.
  std::size_t granule = slice_records;
  bool stages_source_tiles = false;
  bool stages_target_tiles = false;
};

struct schedule : block_rules {
  std::vector<pass_plan> passes = {};
  std::vector<route> spans = {};  ///< Copied after the passes, which may write zeros over them.
};

/// For any range of records.
schedule make_schedule(const routing& routes, output results);

/// A schedule that also stages narrow tiles, if there are any that fit. A launch must start at a
/// tile boundary on each side whose tiles are staged, and end at one if that is the destination.
std::optional<schedule> schedule_with_tiles(const routing& routes, output results);

}  // namespace interlane::detail::cuda
