#pragma once

#include <cstddef>
#include <vector>

#include "algorithm/operands.hpp"

namespace interlane::detail {

/// Records as rows, in the order of the ranks that they go to.
struct outgoing_rows {
  held_records rows;
  std::vector<std::size_t> offsets;
};

inline outgoing_rows pack_for_ranks(const dynamic_view& all, const char* counted,
                                    const dynamic_view& ranks, std::size_t rank_count,
                                    const processor& on) {
  const held_numbers held(ranks, {"destination", "destinations"}, on);
  held.require_count(all.size(), counted);
  outgoing_rows packed{borrow_rows(row_geometry(all.schema()), all.size(), on),
                       std::vector<std::size_t>(rank_count + 1)};
  if (!all.empty() &&
      !on.distribute(routes_between(all, packed.rows.view), view_access::records_of(all),
                     held.list(), view_access::records_of(packed.rows.view), packed.offsets))
    held.require_below(rank_count, "ranks");
  return packed;
}

}  // namespace interlane::detail
