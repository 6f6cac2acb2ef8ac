#pragma once

// Records with lists that stand back to back (CSR): owned as a table, or borrowed as a csr_view.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "interlane/base/checks.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/record/schema_of.hpp"

namespace interlane {

struct csr_list;
struct csr_view;

/// A field whose length differs from record to record, such as the corners of a PLY face. Record
/// `i` has the values from `offsets[i]` up to `offsets[i + 1]`.
struct list_field {
  std::string name;
  dynamic_vector offsets;  ///< One `i64` leaf; one more than there are records, the first being 0.
  dynamic_vector values;   ///< In `aos`. Their one field is the item: a leaf, array or struct.

  /// Read-only.
  csr_list view() const;
};

/// Records of one kind: a PLY element, the array of a `.npy` file, or the rows of a matrix.
struct table {
  std::string name;                       ///< Empty where the file gives none.
  std::optional<dynamic_vector> records;  ///< The fields of fixed size, if there are any.
  std::vector<list_field> lists = {};

  /// The number of records.
  std::size_t size() const noexcept;
  /// Read-only.
  csr_view view() const;
};

namespace detail {

/// A temporary vector is none: it would be gone before pack() reads it. Nor is a dynamic_vector,
/// whose data() is bytes whatever it holds.
template <class Array>
concept lasting_array = requires(Array array) {
  requires std::is_pointer_v<decltype(array.data())>;
  requires !std::is_convertible_v<Array, dynamic_view>;
  requires std::is_lvalue_reference_v<Array> || std::is_trivially_copyable_v<Array>;
  array.size();
};

/// Records of one leaf, in `aos`.
dynamic_view view_of_array(const leaf_type& type, const void* data, std::size_t count,
                           device where);

template <class Array>
dynamic_view view_of_array(const Array& array, device where) {
  using item = std::remove_cvref_t<decltype(*array.data())>;
  static_assert(copies_as_bytes<item>, "interlane: these items cannot be copied as bytes");
  require_no_gaps(array);
  return view_of_array(type_of_leaf<item>(), array.data(), array.size(), where);
}

}  // namespace detail

/// A list in arrays that the caller owns, in either byte order. The offsets are integers of 4 or 8
/// bytes, one more than there are records, and need not start at 0. An item is the only field of
/// `values`, such as `value:f32` or `value:i16[2]`, or else their whole record.
struct csr_list {
  csr_list(std::string list_name, const dynamic_view& starts, const dynamic_view& items)
      : name(std::move(list_name)), offsets(starts), values(items) {}

  /// From a std::vector or std::span each.
  template <detail::lasting_array Offsets, detail::lasting_array Values>
  csr_list(std::string list_name, Offsets&& starts, Values&& items, device where = device::cpu)
      : csr_list(std::move(list_name), detail::view_of_array(starts, where),
                 detail::view_of_array(items, where)) {}

  std::string name;
  dynamic_view offsets;
  dynamic_view values;
};

/// Records to pack, all on the host or all on the GPU. Lists may share their offsets.
struct csr_view {
  std::optional<dynamic_view> records = {};  ///< The fields of fixed size, in any layout.
  std::vector<csr_list> lists = {};

  /// The number of records.
  std::size_t size() const noexcept;
};

/// What the codes of a dictionary column stand for: code `i` is string `i`, or else value `i`.
struct vocabulary {
  std::vector<std::string> strings = {};
  bool is_binary = false;  ///< Whether the strings are bytes, and not text in UTF-8.
  std::optional<dynamic_vector> values = {};  ///< Numbers or times, as the one field `value`.
};

/// A table in memory that someone else owns, such as a caller's arrays or an Arrow table.
struct table_view {
  std::string name = {};
  /// The records, in order. All batches have the same fields and lists, and there is at least one,
  /// which may be empty.
  std::vector<csr_view> batches = {};
  std::map<std::string, std::string> metadata = {};
  /// Keeps the memory alive, unless the caller does.
  std::shared_ptr<const void> owner = {};
  /// For each column that gave its codes, by the name that it has in the source.
  std::map<std::string, vocabulary> vocabularies = {};
  /// As in selection_options, for a selection that has yet to be applied.
  field_map null_masks = {};

  /// The number of records.
  std::size_t size() const noexcept;
};

/// A view of one batch that owns the table.
table_view share(table rows);

/// Copies all batches into one table in host memory, in this machine's byte order. Throws
/// argument_error if they differ in their fields, or a list's offsets fall or pass its values.
table to_table(const table_view& rows, const layout& rule, const convert_options& options = {});

}  // namespace interlane
