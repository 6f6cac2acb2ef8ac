#pragma once

// What a file's metadata says of single tables. docs/file-formats.md specifies the keys.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "io/contents.hpp"
#include "io/json.hpp"
#include "io/npy_header.hpp"

namespace interlane::detail {

/// For a key like `interlane.table/face/unit`, the table and its own key. Else nothing.
std::optional<std::pair<std::string, std::string>> split_table_key(std::string_view key);

/// Drops the keys of tables that `data` lacks. Those of a lone table become the file's.
void narrow_metadata(contents& data);

/// The NumPy types that the metadata keeps, such as dates and complex numbers, where a schema has
/// only opaque leaves. It borrows the metadata. Failures are argument_error.
class kept_types {
 public:
  explicit kept_types(const contents& data);

  npy_details of_record(const std::string& table) const;
  /// As for a plain array of the list's items.
  npy_details of_list(const std::string& table, const std::string& list) const;

 private:
  const json_value* entry_of(const std::string& table) const;

  const std::string* only_record_ = nullptr;
  bool alone_;
  std::optional<json_document> others_;
};

}  // namespace interlane::detail
