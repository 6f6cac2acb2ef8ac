#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "interlane/view/arrangement.hpp"
#include "memory.hpp"

namespace interlane::python {

/// A field with an axis of records in front of its own.
struct field_array {
  static constexpr std::size_t most_axes = 8;

  std::byte* data = nullptr;
  std::size_t axes = 0;
  std::array<std::ptrdiff_t, most_axes> shape = {};
  std::array<std::ptrdiff_t, most_axes> strides = {};
};

/// The package's Arrangement.
struct known_arrangement : arrangement {
  using arrangement::arrangement;

  /// By position, each field's first leaf, and its array where the strides are the same in every
  /// block. Looking those up takes longer than making an ndarray.
  std::vector<std::pair<std::size_t, std::optional<field_array>>> fields;
};

/// What the package's Records hold of their fields of fixed size. It never changes: they replace it
/// whole, so an interrupt or another thread finds the old one or the new one.
struct stored_records {
  nb::object record;    ///< The package's RecordType.
  nb::object arranged;  ///< A known_arrangement.
  nb::object memory;    ///< A block.
  dynamic_view view;
  /// Whether the view is the whole block in that arrangement, and no slice or mapped file.
  bool is_whole = false;
  /// No two have the same, even after one is gone.
  std::uint64_t serial = ++latest_serial;

  static inline std::uint64_t latest_serial = 0;

  static stored_records whole(nb::object record, nb::object arranged, nb::object memory,
                              std::size_t count);

  block& held() const { return *nb::inst_ptr<block>(memory); }
  /// Whether its memory holds the values that it shows, in this machine's byte order.
  bool is_plain() const { return !view.changes_values() && view.schema().is_native(); }
};

/// The attribute of Records that holds it, or None. It is missing while they change in place.
nb::handle stored_attribute();

/// That of Records that have no lists, or else null.
nb::object stored_without_lists(nb::handle records);

}  // namespace interlane::python
