#pragma once

// A table with lists, or in text, has no fixed stride. Opening the file walks such a table once, to
// find where it ends and how many values its lists have. The walk leaves marks. The records between
// two marks are a piece, and threads read pieces side by side. A slice still reads the pieces
// before it, since the walk may have counted a broken line as two records.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "io/ply_decoders.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

struct ply_table {
  const input_file& file;
  const ply_element& element;
  ply_encoding encoding;
  ply_position start;

  /// Runs `action`, and turns a decoder's fault into an error that gives the place.
  template <class Decoder, class Action>
  void locate_faults(const Decoder& in, const std::size_t& record, const Action& action) const {
    try {
      action();
    } catch (const ply_fault& fault) {
      file.fail("{}, in record {} of {} of table {}: {}", in.place(), record + 1, element.count,
                excerpt(element.name), fault.what());
    }
  }
};

struct ply_mark {
  std::size_t record;
  ply_position at;
  std::vector<std::size_t> values;  ///< How many each list has before this record.
};

/// Counts the values of the table's lists. The first mark is its start, and the last its end.
std::vector<ply_mark> walk_ply_table(const ply_table& table, std::vector<list_info>& lists);

/// The marks must outlive the reader.
std::unique_ptr<table_reader> read_ply_table(const ply_table& table,
                                             std::span<const ply_mark> marks,
                                             const table_info& stored, const table_info& wanted,
                                             unsigned thread_limit);

}  // namespace interlane::detail
