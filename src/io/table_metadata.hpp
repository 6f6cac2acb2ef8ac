#pragma once

// A file has one set of metadata. What all its tables agree on is under plain keys, and the rest
// under keys that name a table, as docs/safetensors.md specifies.

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "interlane/record/selection.hpp"
#include "io/contents.hpp"

namespace interlane::detail {

using metadata_map = std::map<std::string, std::string>;

/// The keys in which version 1 of a .safetensors file keeps types (safetensors_version_1.hpp).
inline constexpr std::array version_1_type_keys = {"interlane.npy_header", "interlane.npy_headers",
                                                   "interlane.meanings"};

struct table_metadata {
  std::string name;
  metadata_map metadata;
};

/// The file's key for a table's own.
std::string table_key(std::string_view table, std::string_view key);

/// For a key like `interlane.table/face/unit`, the table and its own key. Else nothing.
std::optional<std::pair<std::string, std::string>> split_table_key(std::string_view key);

/// The keys that tables have of their own, by table.
std::map<std::string, metadata_map> own_metadata(const metadata_map& joined);

/// The file's plain keys, overruled by the table's own.
metadata_map metadata_of_table(const metadata_map& joined, std::string_view table);

/// The same for one key alone, since the others may be large.
metadata_map one_key_of_table(const metadata_map& joined, std::string_view table,
                              const std::string& key);

metadata_map join_metadata(std::span<const table_metadata> tables);

/// Removes a key from the file, and from each table that has it as its own.
void erase_key(metadata_map& joined, std::string_view key);

/// Drops what a selection makes untrue: which selection read the tables, and how NumPy shows fields
/// that become a matrix.
void outdate_metadata(metadata_map& joined, const selection& fields);

/// Drops the keys of tables that `data` lacks. Those of a lone table become the file's. It also
/// drops version_1_type_keys, which old pickles hold and which need not fit the fields.
void narrow_metadata(contents& data);

}  // namespace interlane::detail
