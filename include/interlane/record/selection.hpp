#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interlane/record/field_change.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

namespace detail {
struct selected_bytes;
struct selected_access;
}  // namespace detail

/// Says that a destination field comes from a source field of another name. Either name may be a
/// leaf (`sh[0]`), a nested record (`pos`) or an array.
struct field_pair {
  std::string from;
  std::string to;

  friend bool operator==(const field_pair&, const field_pair&) = default;
};

/// Pairs of an old and a new name.
using field_map = std::vector<field_pair>;

/// One entry of a selection, which its text writes as `names=sources`.
struct selection_entry {
  /// Fields or parts of them. A `*` stands for any text, unless a field has just that name.
  std::vector<std::string> sources;
  /// With none, each source keeps its name. With one, it is renamed, or several are stacked into an
  /// array. With several, or with a `*` for the element's number, each element becomes a field.
  std::vector<std::string> names = {};
  bool stacks = false;  ///< Even one source becomes an array, as in `v=(x)`.
  bool splits = false;  ///< Even one name takes an element, as in `(x)=v`.
  field_change change = {};

  friend bool operator==(const selection_entry&, const selection_entry&) = default;
};

/// What else a selection is resolved against, besides the record.
struct selection_options {
  /// The table's variable-length fields. They can be kept and renamed.
  std::vector<std::string> lists = {};
  /// Fields that label the rows, such as a frame's index. A `*` stacks them only if it fits nothing
  /// else.
  std::vector<std::string> row_labels = {};
  /// Pairs each field that has nulls with a field of bools that is true where it is null, with one
  /// value or one for each element. Taking such a field needs `missing`, and memory on the host. No
  /// name and no star stands for the bools.
  field_map null_masks = {};
};

/// What a selection makes of one kind of table. Immutable, and cheap to copy.
class selected {
 public:
  /// The chosen fields of fixed size, if there are any, with nothing between them.
  const std::optional<schema>& record() const noexcept { return record_; }
  /// For each field of record(), the name of the part that its first element comes from.
  const std::vector<std::string>& origins() const noexcept { return origins_; }
  /// The chosen lists, each with its old and its new name.
  const field_map& lists() const noexcept { return lists_; }
  /// Whether any value is computed, so that a view under it has no memory of its own record.
  bool changes_values() const noexcept { return changes_values_; }

 private:
  friend detail::selected_access;
  selected(std::optional<schema> record, field_map lists,
           std::shared_ptr<const detail::selected_bytes> bytes)
      : record_(std::move(record)), lists_(std::move(lists)), bytes_(std::move(bytes)) {}

  std::optional<schema> record_;
  std::vector<std::string> origins_;
  field_map lists_;
  bool changes_values_ = false;
  std::shared_ptr<const detail::selected_bytes> bytes_;
};

/// Which fields to take, under which names, and what happens to their values. It holds no schema:
/// one selection serves many.
///
///     id, pos.x, m[1]          these fields or parts of fields, in this order
///     alpha=opacity            a new name
///     xyz=(x,y,z)              one array of several
///     rest=f_rest_*            the same, of all that fit
///     (x,y,z)=xyz, f_*=rest    a field for each element
///     xyz=(X,Y,Z):f32(scale=0.01 offset=(5,7,0))      other values: see field_change
///     :f16                     every float that has no type of its own: see selection_defaults
class selection {
 public:
  /// Every field, as it is.
  selection() = default;

  /// Parses text like that above.
  template <std::convertible_to<std::string_view> Text>
  selection(const Text& text) : selection(parse(text)) {}

  /// Each string is one name, whatever characters it has.
  selection(std::initializer_list<std::string> names)
      : selection(std::vector<std::string>(names)) {}
  selection(const std::vector<std::string>& names) {
    for (const std::string& name : names) push_back(name);
  }

  /// With no entries, it takes every field.
  explicit selection(std::vector<selection_entry> entries, selection_defaults defaults = {});

  void push_back(std::string name) { entries_.push_back({{std::move(name)}}); }

  /// Whether it takes everything as it is.
  bool empty() const noexcept { return entries_.empty() && defaults_ == selection_defaults(); }
  std::span<const selection_entry> entries() const noexcept { return entries_; }
  const selection_defaults& defaults() const noexcept { return defaults_; }

  /// The selection that makes this one's sources of its results, to write back what it read.
  /// Throws argument_error if there is none, as for a matrix or a scale of 0.
  selection inverse() const;

  /// Text that parses back to an equal selection.
  std::string text() const;

  /// Throws unknown_field_error for a name that fits nothing, and argument_error if fields of
  /// different types are stacked without a type, a name is given twice, or a change cannot apply.
  selected resolve(const std::optional<schema>& record, const selection_options& table = {}) const;

  /// Those of these top-level names that it takes something from, in their order. The other fields
  /// need not even have a type that a record can hold. `row_labels` is as in selection_options.
  std::vector<std::string> needs(const std::vector<std::string>& names,
                                 const std::vector<std::string>& row_labels = {}) const;

  /// The indices of the leaves that it takes, in order and each once.
  std::vector<std::size_t> leaves(const schema& record) const;

  friend bool operator==(const selection&, const selection&) = default;

 private:
  static selection parse(std::string_view text);

  std::vector<selection_entry> entries_;
  selection_defaults defaults_;
};

}  // namespace interlane
