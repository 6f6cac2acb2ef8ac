#pragma once

// Finds where the values of Arrow's arrays lie.
//
// A column becomes runs (view/strided.hpp): one for numbers, however many fixed-size lists they are
// in, and one for each member of a struct. Values that Arrow stores unlike a record are copied
// first. Offsets add up on the way down: value i of an array is at `offset + i` in its buffers, and
// that is also the index, or for a fixed-size list the row, at which its children are asked.

#include <map>
#include <memory>
#include <vector>

#include "arrow/columns.hpp"
#include "arrow/dictionaries.hpp"
#include "arrow/slice.hpp"
#include "arrow/validity.hpp"
#include "interlane/arrow/arrow.hpp"
#include "view/strided.hpp"

namespace interlane::detail {

/// What an imported table's views point into.
struct imported_memory {
  std::vector<arrow_handle<ArrowArray>> batches;
  std::vector<std::shared_ptr<std::byte>> copies;

  /// Zeros.
  std::byte* allocate(std::size_t count, std::size_t size);
};

/// For each column of leaves that has nulls in one batch: its own bitmap, and those of the structs
/// and lists around it.
using batch_nulls = std::map<const arrow_column*, std::vector<validity>>;

/// Reads the batches of one table in turn.
class column_locator {
 public:
  explicit column_locator(imported_memory& memory) : memory_(memory) {}

  /// Appends the runs of a field that starts at `offset` in the record. `values` is not empty.
  /// Without `nulls` to note them in, nulls are refused.
  void locate(std::vector<located_run>& runs, const arrow_column& column, const arrow_slice& values,
              std::size_t offset, batch_nulls* nulls);

  /// The offsets are shared if they start at 0, and the items if they are one run.
  csr_list list(const arrow_column& column, const schema& item, const arrow_slice& values);

  /// Of the batches so far.
  vocabulary vocabulary_of(const arrow_column& column) { return dictionaries_[&column].of(column); }

 private:
  const void* as_array(const schema& record, const std::vector<located_run>& runs,
                       std::size_t count);
  void locate_array(std::vector<located_run>& runs, const arrow_column& column,
                    const arrow_slice& values, std::size_t offset, batch_nulls* nulls);
  const std::byte* leaves(const arrow_column& column, const arrow_slice& values);
  const std::byte* codes(const arrow_column& column, const arrow_slice& indices);

  imported_memory& memory_;
  std::vector<validity> around_;  ///< The bitmaps with nulls, from the table's column down.
  std::map<const arrow_column*, joined_dictionary> dictionaries_;
};

located_run dense_run(std::size_t offset, std::size_t size, const void* first);

dynamic_view offsets_view(const arrow_column& list, const void* offsets, std::size_t count);

[[noreturn]] void refuse_nulls(const arrow_column& column);

}  // namespace interlane::detail
