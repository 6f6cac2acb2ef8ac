#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// Batches that wait in a file which is never published: each one's records in `aos`, and then the
/// offsets and the values of each of its lists.
class spool final : public source {
 public:
  /// The file lies beside `path`.
  spool(const std::string& path, std::map<std::string, std::string> metadata);

  /// Null for a table that has had no batch.
  const table_info* table_named(const std::string& name) const;

  /// Adds a batch to its table, and gives the writer to fill it with, unless it is empty.
  std::unique_ptr<table_writer> append(const table_info& batch);

  /// Reads all fields and lists, whichever are wanted.
  std::unique_ptr<table_reader> read(const table_info& wanted) const override;

 private:
  // The places in the file.
  struct stored_list {
    std::size_t offsets;
    std::size_t values;
    std::size_t value_count;
  };
  struct stored_batch {
    std::size_t count;
    std::size_t records = 0;
    std::vector<stored_list> lists = {};
  };

  std::unique_ptr<table_reader> read_batch(table_info rows, const stored_batch& place) const;

  output_file file_;
  std::map<std::string, std::size_t> indices_;      ///< Of the tables.
  std::vector<std::vector<stored_batch>> batches_;  ///< Of each table.
};

}  // namespace interlane::detail
