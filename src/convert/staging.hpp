#pragma once

// Some conversions stop halfway, in a *chunk*: a buffer for a few thousand records, with a column
// for each route. They do so to change values, or to cross between memories.
//
//   source --in--> chunk --change--> chunk --out--> destination
//
// `in` and `out` are ordinary routes, which any engine can run. A change sees only a plain array of
// like numbers, so each is written once for each processor, whatever the two layouts are.

#include <cstddef>
#include <vector>

#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

struct staging {
  /// Column `i` carries `columns[i]`. Those with the same change are neighbours.
  explicit staging(const routing& routes);

  std::vector<route> columns;
  shared_geometry chunk;
  routing in;
  routing out;
};

/// Changes `bytes` of numbers on the host. `to` is `from`, or does not overlap it. With no change
/// it copies them.
void change_on_host(const value_change& change, const std::byte* from, std::byte* to,
                    std::size_t bytes);

/// Changes the first `count` records of a chunk in place.
void change_on_host(const staging& steps, const records& chunk, std::size_t count);

}  // namespace interlane::detail
