#pragma once

// What a file holds, without the data.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "interlane/io/contents.hpp"
#include "io/declared_leaves.hpp"

namespace interlane::detail {

inline constexpr std::size_t max_header_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_tables = 4096;
inline constexpr std::size_t max_lists = 1024;
/// Over the tables of a file that has several, as count_parts() counts them. In a layout that
/// splits arrays, a few bytes of record text can stand for megabytes of geometry.
inline constexpr std::size_t max_file_parts = 131072;

inline constexpr std::string_view reserved_prefix = "interlane.";
/// The header of the PLY that the data came from. A writer takes from it whatever still fits.
inline constexpr const char* ply_header_key = "interlane.ply_header";
/// A numpy_form.
inline constexpr const char* numpy_key = "interlane.numpy";
/// The comment lines of LIBSVM and Matrix Market, and the latter's number of columns.
inline constexpr const char* comments_key = "interlane.comments";
inline constexpr const char* columns_key = "interlane.columns";
/// The entries of the selection that read a table and changed its values (writing_back.hpp).
inline constexpr const char* selection_key = "interlane.selection";

inline bool describes_origin(std::string_view key) {
  return key == ply_header_key || key == numpy_key || key == comments_key || key == columns_key ||
         key == selection_key;
}

struct contents {
  std::vector<table_info> tables;
  std::map<std::string, std::string> metadata = {};
  /// Whether the rows come straight from a LIBSVM file, so that writing one is a copy.
  bool read_from_libsvm = false;
  /// The index in the file of the first record, if these are only some of a table's.
  std::size_t first_record = 0;
};

table_info packed_table(std::string name, const dynamic_packed& packed);

/// Throws argument_error if a limit is passed, or two tables or two fields share a name.
void check_contents(const contents& data);

/// The same for the limits alone, for a parser to call as it goes.
void check_totals(std::size_t tables, std::size_t parts);

/// What it costs to describe a table: its fields and lists as declared, or where they are more, the
/// runs into which its layout cuts a record. It is never more than its leaves and lists.
std::size_t count_parts(const table_info& table);

/// For writers, so that we write no file that we would refuse to read.
void check_header_size(std::size_t bytes);

/// `table "vertex"`, or `the table` if it has no name.
std::string table_label(const table_info& table);

}  // namespace interlane::detail
