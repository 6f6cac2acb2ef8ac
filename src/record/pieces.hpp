#pragma once

// Where one record's values go in another, in bytes. Offsets are those of the `aos` layout, so this
// holds for any two layouts, and an array is one piece however long it is.

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// The most pieces between two records, and the most runs in a geometry. A record of up to
/// max_leaves leaves never has more.
inline constexpr std::size_t max_pieces = max_leaves;

/// What happens to values on their way.
struct value_change {
  /// The bytes of each number of this size are reversed. With 1, nothing changes.
  std::size_t swapped_size = 1;

  bool is_none() const { return swapped_size == 1; }
  friend bool operator==(const value_change&, const value_change&) = default;
};

/// Whole leaves that keep their distances. Any padding between them is not moved.
struct piece {
  std::size_t from;
  std::size_t to;
  std::size_t size;
  value_change change = {};
};

/// Joins `next` to the last piece if it continues it. Throws argument_error past max_pieces.
void append_piece(std::vector<piece>& pieces, const piece& next);

/// Appends the elements of a part, in row-major order, as an array that starts at `to`.
void append_elements(std::vector<piece>& pieces, const part& from, std::size_t to,
                     value_change change = {});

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
