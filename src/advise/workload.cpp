#include "advise/workload.hpp"

#include <algorithm>

#include "advise/names.hpp"
#include "base/fail.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail {

kernel_use resolve(const schema& record, const kernel_pattern& kernel) {
  if (kernel.read.empty() && kernel.write.empty()) fail("a kernel must read or write a field");
  if (!is_weight(kernel.weight)) {
    fail("a kernel's weight is {}; it must be from 1e-9 to 1e12", kernel.weight);
  }
  return {leaves_named(record, kernel.read), leaves_named(record, kernel.write), kernel.order,
          kernel.weight};
}

std::size_t piece_bytes(const geometry& shape, std::size_t leaf) {
  const interlane::leaf& value = shape.record.leaves()[leaf];
  const std::size_t alignment = value.type.alignment;
  const bool may_be_misaligned =
      shape.record.alignment() < alignment || value.offset % alignment != 0;
  return may_be_misaligned && shape.rule->text() == "aos" ? 1 : std::min(alignment, widest_access);
}

std::size_t count_pieces(const geometry& shape, std::span<const std::size_t> leaves) {
  std::size_t pieces = 0;
  for (const std::size_t leaf : leaves) {
    pieces += shape.record.leaves()[leaf].type.size / piece_bytes(shape, leaf);
  }
  return pieces;
}

std::size_t offset_in_group(const geometry& shape, std::size_t leaf, std::size_t i) {
  const leaf_place& place = shape.place_of_leaf(leaf);
  return place.offset + lane_offset(i, shape.width, shape.groups[place.group].tile_stride,
                                    shape.record.leaves()[leaf].type.size);
}

}  // namespace interlane::detail
