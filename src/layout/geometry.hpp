#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// Leaves that share tiles.
struct group_geometry {
  std::ptrdiff_t tile_stride = 0;
  std::size_t begin = 0;       ///< The first byte of a tile that a leaf uses.
  std::size_t end = 0;         ///< One past the last.
  std::size_t leaf_bytes = 0;  ///< The bytes of a tile that leaves use.
  /// Whether all of a tile is ours to write: it has no gaps, or they are only padding.
  bool owned = false;

  friend bool operator==(const group_geometry&, const group_geometry&) = default;
};

struct leaf_place {
  std::size_t group = 0;
  std::size_t offset = 0;  ///< Of the leaf's first lane, in a tile.

  friend auto operator<=>(const leaf_place&, const leaf_place&) = default;
};

/// Where each leaf of a schema lies, but for the address of each group and the count.
struct geometry {
  schema record;
  std::optional<layout> rule;  ///< Nothing if no layout text describes it.
  std::size_t width = 1;
  std::vector<group_geometry> groups = {};
  std::vector<leaf_place> leaves = {};

  /// Sets each group's `begin`, `end` and `leaf_bytes` from `leaves`, and marks it owned if the
  /// leaves fill its tiles.
  void measure_groups();

  /// The bytes of the whole tiles that hold `count` records of a group.
  std::size_t group_bytes(std::size_t group, std::size_t count) const;

  /// Where each group starts in one block of `count` records, then the size of the block.
  std::vector<std::size_t> block_offsets(std::size_t count) const;
  std::size_t block_bytes(std::size_t count) const { return block_offsets(count).back(); }

  /// The largest alignment that the block's start must have for every leaf to be aligned.
  std::size_t block_alignment() const;

  friend bool operator==(const geometry& a, const geometry& b) {
    return a.width == b.width && a.groups == b.groups && a.leaves == b.leaves &&
           a.record == b.record;
  }
};

using shared_geometry = std::shared_ptr<const geometry>;

shared_geometry arrange(const schema& record, const layout& rule);

}  // namespace interlane::detail
