#pragma once

// Tables from and to any library that speaks Arrow's C data interface. docs/arrow.md has the types.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "interlane/arrow/abi.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/ragged/table.hpp"
#include "interlane/record/selection.hpp"

namespace interlane {

/// Holds an ArrowSchema, ArrowArray or ArrowArrayStream, and releases it unless someone has.
template <class Struct>
class arrow_handle {
 public:
  /// Empty, for a producer to fill through get().
  arrow_handle() = default;
  /// Moves the struct here, and marks `given` as released.
  explicit arrow_handle(Struct* given) noexcept : held_(*given) { given->release = nullptr; }
  arrow_handle(arrow_handle&& other) noexcept : arrow_handle(other.get()) {}
  arrow_handle& operator=(arrow_handle other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~arrow_handle() {
    if (held_.release != nullptr) held_.release(&held_);
  }

  Struct* get() noexcept { return &held_; }
  Struct* operator->() noexcept { return &held_; }
  explicit operator bool() const noexcept { return held_.release != nullptr; }

 private:
  Struct held_ = {};
};

/// Options of from_arrow().
struct arrow_options {
  /// The columns that it leaves out are not looked at, and so may be of any type. With
  /// `missing` a column may have nulls. With `codes` a dictionary column gives `i32` codes, which
  /// agree across the batches, and an entry in table_view::vocabularies.
  selection fields = {};
  /// Makes the whole array one field of this name. Without it, a struct array such as a record
  /// batch gives a field for each column, and any other array gives the field `value`.
  std::string column = {};
  /// Without it the table has the columns that `fields` needs as they are, and a field of bools for
  /// each that has nulls: see table_view::null_masks. That is for a caller that adds other columns
  /// before it selects, or that keeps what `fields` resolves to. Only its names are checked here.
  bool applies_fields = true;
};

/// A read-only view of Arrow's buffers, which owns `array`. Only bools, strings, codes and some
/// times are copied. `type` is only read.
///
/// Throws unsupported_type_error for a column that no record can hold, and argument_error for nulls
/// without `missing` or malformed structs. `array` is then still the caller's.
table_view from_arrow(const ArrowSchema* type, ArrowArray* array,
                      const arrow_options& options = {});

/// Reads the stream to its end and releases it. Each batch that is not empty stays a batch. If the
/// stream's types or the selection are refused, it is unread and still the caller's.
table_view from_arrow(ArrowArrayStream* stream, const arrow_options& options = {});

/// Gives the table, from any layout and device, as a stream of its batches.
///
/// If the view has an `owner`, its dense columns in host memory are shared: Arrow keeps the owner,
/// and the values must not change any more. All else is copied before the call returns. Throws
/// unsupported_type_error for a field that Arrow has no type for.
void to_arrow(const table_view& rows, ArrowArrayStream* stream,
              const convert_options& options = {});

/// The same as one record batch, for which several batches are joined.
void to_arrow(const table_view& rows, ArrowSchema* type, ArrowArray* array,
              const convert_options& options = {});

/// Those of these columns that `fields` takes through entries with `codes`, in their order. Throws
/// argument_error if another entry takes one of them too.
std::vector<std::string> coded_columns(const selection& fields,
                                       const std::vector<std::string>& names);

/// Those that an entry gives a type, a scale, an offset or bits. A null time in them needs
/// `missing`, since it becomes a number.
std::vector<std::string> cast_columns(const selection& fields,
                                      const std::vector<std::string>& names);

/// All of a type's metadata. A table_view gets the text, less other libraries' notes on types.
std::map<std::string, std::string> arrow_metadata(const ArrowSchema* type);

}  // namespace interlane
