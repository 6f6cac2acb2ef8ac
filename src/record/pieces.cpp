#include "record/pieces.hpp"

#include "base/fail.hpp"

namespace interlane::detail {

void append_piece(std::vector<piece>& pieces, const piece& next) {
  if (!pieces.empty()) {
    piece& last = pieces.back();
    if (last.from + last.size == next.from && last.to + last.size == next.to &&
        last.change == next.change) {
      last.size += next.size;
      return;
    }
  }
  if (pieces.size() == max_pieces) {
    fail(
        "this takes the values of each record from more than {} separate places; move long arrays "
        "whole",
        max_pieces);
  }
  pieces.push_back(next);
}

void append_elements(std::vector<piece>& pieces, const part& from, std::size_t to,
                     value_change change) {
  const std::size_t size = from.element_size();
  std::size_t together = 1;
  for (std::size_t axis = from.extents.size(); axis-- > 0; together *= from.extents[axis]) {
    if (from.extents[axis] > 1 && from.strides[axis] != together * size) break;
  }
  for (std::size_t first = 0, count = from.element_count(); first < count; first += together)
    append_piece(pieces, {element_offset(from, first), to + first * size, together * size, change});
}

part part_of(const field& member, std::size_t start) {
  part whole{member, std::vector<std::size_t>(member.extents.size())};
  whole.offset = start + *member.offset;
  std::size_t stride = member.element_size();
  for (std::size_t axis = whole.extents.size(); axis-- > 0; stride *= whole.extents[axis])
    whole.strides[axis] = stride;
  return whole;
}

part part_at(part array, std::size_t index, std::size_t axis) {
  *array.offset += index * array.strides[axis];
  array.extents.erase(array.extents.begin() + static_cast<std::ptrdiff_t>(axis));
  array.strides.erase(array.strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return array;
}

std::size_t element_offset(const part& array, std::size_t element) {
  std::size_t offset = *array.offset;
  for (std::size_t axis = array.extents.size(); axis-- > 0; element /= array.extents[axis])
    offset += element % array.extents[axis] * array.strides[axis];
  return offset;
}

}  // namespace interlane::detail
