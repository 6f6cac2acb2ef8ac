#pragma once

// Tables as they cross between the package and the library.

#include <optional>
#include <string>
#include <vector>

#include "interlane/ragged/table.hpp"
#include "memory.hpp"

namespace interlane::python {

/// Gives the count; the schema, the layout and the block of the fields of fixed size, or None; and
/// each list's name, schema, offsets and values.
inline nb::tuple hand_over(table rows, int gpu) {
  const std::size_t count = rows.size();
  nb::object fixed = nb::none();
  if (rows.records) {
    const schema record = rows.records->schema();
    const std::string rule = rows.records->layout().text();
    fixed = nb::make_tuple(record, rule, adopt(*std::move(rows.records), gpu));
  }
  nb::list lists;
  for (list_field& list : rows.lists) {
    const schema item = list.values.schema();
    lists.append(nb::make_tuple(list.name, item, adopt(std::move(list.offsets), gpu),
                                adopt(std::move(list.values), gpu)));
  }
  return nb::make_tuple(count, fixed, lists);
}

}  // namespace interlane::python
