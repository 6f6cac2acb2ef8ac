#pragma once

#include <map>
#include <string>
#include <string_view>

#include "interlane/record/schema.hpp"

namespace interlane {

/// A type as NumPy's `dtype.str` spells it, such as `>f4` or `<M8[s]`. Both throw argument_error
/// for a type that the other side lacks; `name` is the field's, for that message.
leaf_type parse_numpy_type(std::string_view text);
std::string numpy_type(const leaf_type& type, std::string_view name = "value");

/// How NumPy shows a table's records, beyond what their schema in this machine's byte order says.
/// Reading a `.npy` file puts it in the table's metadata, and writing one follows it.
struct numpy_form {
  /// With the byte order that each field was declared with.
  schema record;
  /// By the path of each field that has one, such as `pos.x`, without indices.
  std::map<std::string, std::string> titles = {};
  /// The record is one field, `value`, which is a row of an array that has no fields.
  bool plain = false;
  /// An array of one record has the shape `()`.
  bool dimensionless = false;

  /// As much of the form in a table's metadata as fits `record`. Throws argument_error if the
  /// metadata is damaged.
  static numpy_form of(const schema& record, const std::map<std::string, std::string>& metadata);

  /// Replaces the form in a table's metadata. Ordinary records leave nothing there.
  void keep_in(std::map<std::string, std::string>& metadata) const;
};

}  // namespace interlane
