#pragma once

// The GPU's conversion engine. One kernel serves every schema and layout, by interpreting a table
// that is its parameter (table.hpp). Columns are read and written in global memory, where they
// coalesce as they are. Whole records would not, so they pass through shared memory (phases.hpp).
// What depends only on the geometries is scheduled once (schedule.hpp), and each launch adds the
// addresses (table_builder.hpp).
//
//   atom     1, 2, 4 or 8 bytes of a route, or one number that changes. Routes over 256 bytes
//            ("spans") have a plainer kernel.
//   move     The source and the destination of one atom.
//   batch    Moves with the same size and strides, which run the same code.
//   slice    128 of a block's records: four for each lane of a warp.
//   job      Some moves of one batch, which one warp carries out for a slice or a part of one.
//   stage    A block's copy, in shared memory, of its part of one group.
//   excerpt  The byte range of each record that a stage holds, if it does not hold whole tiles.
//   pass     The atoms that one block converts. Wide records have several, in different blocks.
//   quad     16 aligned bytes, the unit in which stages are loaded and stored.
//   sector   32 aligned bytes, the unit in which the GPU reads and writes global memory.

#include <cstddef>
#include <optional>

#include "convert/cuda/schedule.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cuda {

/// Converts between two geometries in memory that a kernel can reach.
class engine {
 public:
  explicit engine(routing routes, output results = output::stored);

  const routing& routes() const { return routes_; }

  /// Only launches: it allocates nothing and waits for nothing. If a value does not fit, `misfit`
  /// on the GPU becomes 1, unless it is null.
  void run(launcher& kernels, const records& from, const records& to, std::size_t count,
           u32* misfit = nullptr) const;

  /// Whether source and destination may be the same whole tiles: each block of a launch then reads
  /// all of its bytes before it writes any.
  bool works_in_place() const;

 private:
  routing routes_;
  schedule any_range_;
  std::optional<schedule> whole_tiles_;  ///< A second schedule, which stages narrow tiles.
};

}  // namespace interlane::detail::cuda
