#pragma once

// Where one record's values go in another, in bytes. Offsets are those of the `aos` layout, so this
// holds for any two layouts, and an array is one piece however long it is.

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "interlane/record/schema.hpp"
#include "record/value_change.hpp"

namespace interlane::detail {

/// The most pieces between two records, and the most runs in a geometry. A record of up to
/// max_leaves leaves never has more.
inline constexpr std::size_t max_pieces = max_leaves;

/// Whole leaves that keep their distances. Any padding between them is not moved.
struct piece {
  std::size_t from;
  std::size_t to;
  std::size_t size;  ///< In the destination.
  value_change change = {};
  std::size_t mask = 0;  ///< If the change has nulls, the offset of their bool in the source.

  std::size_t source_size() const { return change.source_bytes(size); }
  /// What fills a range of the destination that lies inside it. With pixels, that must be all.
  piece filling(std::size_t begin, std::size_t end) const {
    return {from + change.source_bytes(begin - to), begin, end - begin, change, mask};
  }

  friend bool operator==(const piece&, const piece&) = default;
};

/// Throws argument_error unless there is room for one more than `count`.
void check_piece_count(std::size_t count);

/// Joins `next` to the last piece if it continues it. Throws argument_error past max_pieces.
void append_piece(std::vector<piece>& pieces, const piece& next);

/// For a piece with pixels, a piece for each number that fills a range of the destination.
std::vector<piece> one_by_one(const piece& array, std::size_t begin, std::size_t end);

/// What fills a range of the destination, counted from its start. `pieces` are in its order.
std::vector<piece> pieces_within(std::span<const piece> pieces, std::size_t begin,
                                 std::size_t size);

/// From the source of `first` to the destination of `second`, by way of `middle`. `first` is in the
/// order of its destination. Throws argument_error if both change one value.
std::vector<piece> chain_pieces(std::span<const piece> first, std::span<const piece> second,
                                const schema& middle);

/// From the destination of some pieces back to their source, in its order. `shown` is that
/// destination. Throws argument_error if they have no inverse.
std::vector<piece> undo_pieces(std::span<const piece> pieces, const schema& shown);

/// How many elements of a part follow each other in memory at a time.
std::size_t elements_together(const part& array);

/// Appends the elements of a part, in row-major order, as an array that starts at `to`.
void append_elements(std::vector<piece>& pieces, const part& from, std::size_t to,
                     const value_change& change = {});

/// A whole field as a part. `start` is the offset of the record that holds it.
part part_of(const field& member, std::size_t start = 0);

/// Fixes one axis at an index.
part part_at(part array, std::size_t index, std::size_t axis = 0);

/// The offset of an element, by its number in row-major order.
std::size_t element_offset(const part& array, std::size_t element);

/// Appends the leaves of a part with this name. Throws argument_error past max_leaves.
void append_leaves(std::vector<leaf>& leaves, const part& whole, const std::string& name,
                   std::size_t owner = 0);

/// Calls `visit` with the type and the offset of each leaf of a field that starts at `offset`.
template <class Visit>
void for_each_leaf(const field& member, std::size_t offset, const Visit& visit) {
  const std::size_t size = member.element_size();
  for (const std::size_t end = offset + member.size(); offset < end; offset += size) {
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      for (const field& inner : nested->fields())
        for_each_leaf(inner, offset + *inner.offset, visit);
    } else {
      visit(std::get<leaf_type>(member.element), offset);
    }
  }
}

/// The offset and the size of a leaf. Throws argument_error if the record has no such leaf.
std::pair<std::size_t, std::size_t> locate_leaf(const schema& record, std::size_t index);

/// The name of the leaf at an offset, or else of the field, for an error message.
std::string name_at(const schema& record, std::size_t offset);

}  // namespace interlane::detail
