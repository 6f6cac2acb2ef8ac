#pragma once

// Some conversions stop halfway, in a *chunk*: a buffer for a few thousand records, with a column
// for each route. They do so to cross between memories, or to meet a move by index.
//
//   source --in--> chunk --out--> destination
//
// A route's change of values is part of `in` or of `out`.

#include <cstddef>
#include <vector>

#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

/// Makes a geometry of plain columns, one group for each.
class column_maker {
 public:
  /// The record only names the geometry, whose runs are the columns, one after another.
  explicit column_maker(const schema& record) : shape_{.record = record, .rule = std::nullopt} {}

  leaf_place add(std::size_t size);
  shared_geometry finish() &&;

 private:
  geometry shape_;
};

/// Where a staging changes values. Bits are put only in the destination.
enum class changes_at {
  in,
  out,
  /// So that fewer bytes cross the bus, and on the GPU where that makes no difference. Nulls are
  /// filled on the host.
  upload,
  download,
};

bool is_changed_on_the_way_in(const route& path, changes_at where);

struct staging {
  staging(const routing& routes, changes_at where);

  /// Each route with its place in the chunk in place of its source's, and likewise for its nulls.
  std::vector<route> staged;
  shared_geometry chunk;
  routing in;
  routing out;
};

}  // namespace interlane::detail
