#pragma once

// Makes one field of a selection from the parts that it names, under the entry's change.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "interlane/record/selection.hpp"
#include "record/pieces.hpp"

namespace interlane::detail {

struct made_field {
  field member;               ///< Without a name or an offset.
  std::vector<piece> pieces;  ///< From the source record to the start of the field, in its order.
};

/// A source that the record lacks, for which `missing` stands in. It has no offset.
part absent_part(const std::string& name);

class field_maker {
 public:
  /// `masks` is as in selection_options.
  field_maker(const std::optional<schema>& record, const selection_defaults& defaults,
              const field_map& masks);

  /// With `stacks`, the parts become one array. Otherwise there is just one.
  made_field make(std::vector<part> parts, bool stacks, const field_change& change) const;

 private:
  class job;

  struct masked_range {
    std::size_t begin;
    std::size_t mask;  ///< The offset of its bool.
  };

  const std::optional<schema>& record_;
  const selection_defaults& defaults_;
  std::map<std::size_t, masked_range> masked_;  ///< By their ends in the record.
};

}  // namespace interlane::detail
