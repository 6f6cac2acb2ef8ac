#pragma once

// In version 1 of our metadata, record text has no meanings or labels and a list's item is one
// leaf. What NumPy knew beyond that is under three keys of its own, in .npy headers and JSON.

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "io/input_file.hpp"
#include "io/table_metadata.hpp"

namespace interlane::detail {

/// Whether a release that knows only version 1 can read these tables without those keys.
bool fits_version_1(const contents& data);

/// Moves the types out of those keys and into the tables' schemas. Failures are argument_error.
class version_1_types {
 public:
  /// Removes the keys from the file's metadata, which it borrows.
  version_1_types(metadata_map& metadata, std::size_t tables);

  /// Also keeps the table's numpy_form in the metadata.
  void move_into(table_info& table, const input_file& file);

 private:
  /// The .npy headers of one table's record and lists.
  struct headers {
    std::optional<std::string> record;
    std::map<std::string, std::string> lists;
  };
  using labels_by_path = std::map<std::string, std::map<std::string, std::string>>;

  void read_headers(const std::string& text);
  void read_meanings(const std::string& text, labels_by_path& labels);

  metadata_map& metadata_;
  bool alone_;
  std::optional<std::string> only_record_;
  std::map<std::string, headers> headers_;
  labels_by_path shared_labels_;
  std::map<std::string, labels_by_path> own_labels_;  ///< By table.
};

}  // namespace interlane::detail
