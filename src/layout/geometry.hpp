#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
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

  friend bool operator==(const leaf_place&, const leaf_place&) = default;
  friend auto operator<=>(const leaf_place&, const leaf_place&) = default;
};

/// Bytes of a record that lie together in a tile. With a tile width of 1 it holds as many leaves as
/// it can, such as a whole image. In wider tiles it is one leaf, and its lanes follow each other.
struct leaf_run {
  std::size_t offset = 0;  ///< In the record, as `aos` has it.
  std::size_t size = 0;    ///< For one record.
  leaf_place place;

  /// Where a byte of it lies, by its offset in the record.
  leaf_place place_of(std::size_t inside) const {
    return {place.group, place.offset + inside - offset};
  }
  bool is_followed_by(const leaf_run& next) const {
    return next.offset == offset + size && next.place == place_of(next.offset);
  }

  friend bool operator==(const leaf_run&, const leaf_run&) = default;
};

/// Where each leaf of a schema lies, but for the address of each group and the count.
struct geometry {
  schema record;
  std::optional<layout> rule;  ///< Nothing if no layout text describes it.
  std::size_t width = 1;
  std::vector<group_geometry> groups = {};
  std::vector<leaf_run> runs = {};  ///< In the order of their offsets in the record.

  /// Sorts and joins the runs, and sets each group's `begin`, `end` and `leaf_bytes` from them. A
  /// group whose tiles they fill becomes owned.
  void finish();

  /// The runs that end after an offset in the record.
  std::span<const leaf_run> runs_from(std::size_t offset) const;
  /// Where the leaf at an offset in the record lies.
  leaf_place place_at(std::size_t offset) const { return runs_from(offset)[0].place_of(offset); }
  /// The same by its index in record.leaves().
  leaf_place place_of_leaf(std::size_t leaf) const {
    return place_at(record.leaves()[leaf].offset);
  }

  /// Calls `visit` with each part of a run that lies in a range of the record.
  template <class Visit>
  void for_each_run(std::size_t offset, std::size_t size, const Visit& visit) const {
    for (const leaf_run& run : runs_from(offset)) {
      if (run.offset >= offset + size) break;
      const std::size_t begin = std::max(run.offset, offset);
      visit(leaf_run{begin, std::min(run.offset + run.size, offset + size) - begin,
                     run.place_of(begin)});
    }
  }

  /// Of a tile of each group, together.
  std::size_t tile_bytes() const {
    std::size_t bytes = 0;
    for (const group_geometry& group : groups) bytes += group.tile_stride;
    return bytes;
  }

  /// The bytes of the whole tiles that hold `count` records of a group.
  std::size_t group_bytes(std::size_t group, std::size_t count) const;

  /// Where each group starts in one block of `count` records, then the size of the block.
  std::vector<std::size_t> block_offsets(std::size_t count) const;
  std::size_t block_bytes(std::size_t count) const { return block_offsets(count).back(); }
  /// The distance from a group's start in that block to the next group's, or to the end.
  std::size_t group_pitch(std::size_t group, std::size_t count, std::size_t alignment) const;

  /// The largest alignment that the block's start must have for every leaf to be aligned.
  std::size_t block_alignment() const;

  friend bool operator==(const geometry& a, const geometry& b) {
    return a.width == b.width && a.groups == b.groups && a.runs == b.runs && a.record == b.record;
  }
};

using shared_geometry = std::shared_ptr<const geometry>;

shared_geometry arrange(const schema& record, const layout& rule);

}  // namespace interlane::detail
