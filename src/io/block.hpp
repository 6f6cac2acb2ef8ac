#pragma once

// Records that lie in a file by the layout formula: the body of a .npy, a binary PLY table without
// lists, or the tensors of a .safetensors table.

#include <cstddef>
#include <memory>
#include <vector>

#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/stream.hpp"
#include "layout/geometry.hpp"

namespace interlane::detail {

struct file_block {
  shared_geometry shape;  ///< Its record has the file's byte order, and so have the batches.
  std::size_t count;
  std::vector<std::size_t> starts;  ///< Of each group, in the file.
};

/// Reads only the groups that hold the parts after which the fields of `wanted` are named. A part()
/// of it may start at any record.
std::unique_ptr<table_reader> read_block(const input_file& file, file_block block,
                                         const schema& wanted);

/// In a mapping of the file that starts at `file`.
dynamic_view view_of_block(const file_block& block, std::byte* file);

/// The file must already extend over the block. Padding and unused lanes become zero.
std::unique_ptr<table_writer> write_block(output_file& file, file_block block);

/// A sink for a file whose one table is this block.
std::unique_ptr<sink> block_sink(output_file& file, file_block block);

}  // namespace interlane::detail
