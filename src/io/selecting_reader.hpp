#pragma once

// The readers of a table under a selection.

#include <memory>
#include <vector>

#include "interlane/device/cuda.hpp"
#include "interlane/record/selection.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// A selection, and what it makes of one table.
struct table_selection {
  table_selection(table_info table, selection chosen);

  table_info stored;
  selection fields;
  selected result;  ///< Of the record in this machine's byte order.

  /// The same of a batch's record.
  selected resolve(const std::optional<schema>& record) const;
};

/// Gives the batches of another reader the selected record. It borrows `chosen`. Batches without
/// records get its constants. Copies of records on the GPU are ordered on `stream`.
std::unique_ptr<table_reader> selecting_records(std::unique_ptr<table_reader> stored,
                                                const table_selection& chosen, cuda_stream stream);

/// Gives some of a reader's `lists` more than once. `places` says which of them each of ours is.
std::unique_ptr<table_reader> repeating_lists(std::unique_ptr<table_reader> stored,
                                              std::vector<list_info> lists,
                                              std::vector<std::size_t> places);

}  // namespace interlane::detail
