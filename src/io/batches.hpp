#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "interlane/io/reader.hpp"
#include "io/parts.hpp"

namespace interlane::detail {

struct batch_origin {
  std::shared_ptr<const void> owner;  ///< Of whatever `rows` borrows.
  shared_source rows;                 ///< It has one table.
  std::string path;                   ///< Empty for memory.
  unsigned threads;
};

/// `wanted` is that table, in the layout that the batches get.
batch_reader read_in_batches(batch_origin from, const table_info& wanted, std::size_t count,
                             device where);

}  // namespace interlane::detail
