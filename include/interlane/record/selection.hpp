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

  friend bool operator==(const selection_entry&, const selection_entry&) = default;
};

/// What else a selection is resolved against, besides the record.
struct selection_options {
  /// The table's variable-length fields. They can be kept and renamed.
  std::vector<std::string> lists = {};
  /// Fields that label the rows, such as a frame's index. A `*` stacks them only if it fits nothing
  /// else.
  std::vector<std::string> row_labels = {};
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

 private:
  friend detail::selected_access;
  selected(std::optional<schema> record, field_map lists,
           std::shared_ptr<const detail::selected_bytes> bytes)
      : record_(std::move(record)), lists_(std::move(lists)), bytes_(std::move(bytes)) {}

  std::optional<schema> record_;
  std::vector<std::string> origins_;
  field_map lists_;
  std::shared_ptr<const detail::selected_bytes> bytes_;
};

/// Which fields to take, and under which names. It holds no schema: one selection serves many.
///
///     id, pos.x, m[1]          these fields or parts of fields, in this order
///     alpha=opacity            a new name
///     xyz=(x,y,z)              one array of several
///     rest=f_rest_*            the same, of all that fit
///     (x,y,z)=xyz, f_*=rest    a field for each element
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

  explicit selection(std::vector<selection_entry> entries);

  void push_back(std::string name) { entries_.push_back({{std::move(name)}}); }

  /// Whether it names nothing, and so takes everything.
  bool empty() const noexcept { return entries_.empty(); }
  std::span<const selection_entry> entries() const noexcept { return entries_; }

  /// Text that parses back to an equal selection.
  std::string text() const;

  /// Throws unknown_field_error for a name that fits nothing, and argument_error if fields of
  /// different types are stacked, or a name is given twice.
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
};

}  // namespace interlane
