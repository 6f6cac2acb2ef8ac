#pragma once

// Equal data gives equal files, so the bytes of a tile that hold no value are written as zeros.

#include <cstddef>
#include <span>
#include <vector>

#include "layout/geometry.hpp"

namespace interlane::detail {

class tile_padding {
 public:
  /// The bytes of a tile that its first `lanes` records do not use. It borrows the geometry.
  tile_padding(const geometry& shape, std::size_t lanes);

  bool empty() const { return gaps_.empty() && padded_runs_.empty(); }

  /// `groups` has the address of each group's tile 0.
  void clear(std::span<std::byte* const> groups, std::size_t first_tile, std::size_t tiles) const;

 private:
  struct gap {
    leaf_place start;
    std::size_t size;
  };

  const geometry& shape_;
  std::vector<gap> gaps_;
  /// A long array of structs is one run, with their padding inside (layout/runs.hpp). That may be
  /// millions of gaps, so such runs are masked with a record that has ones where it has values.
  std::vector<leaf_run> padded_runs_;
  std::vector<std::byte> mask_;
};

}  // namespace interlane::detail
