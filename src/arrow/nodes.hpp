#pragma once

// An Arrow array and its type as one tree of values, from which the C structs are made.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "arrow/conventions.hpp"
#include "interlane/arrow/abi.hpp"
#include "interlane/record/leaf_type.hpp"

namespace interlane::detail {

/// Points at values, and keeps alive whatever holds them.
using arrow_buffer = std::shared_ptr<const std::byte>;

struct arrow_node {
  std::string format;
  std::size_t length;
  std::vector<arrow_buffer> buffers = {nullptr};  ///< The first says which values are valid.
  std::vector<arrow_node> children = {};
  std::string name = "item";
  arrow_entries metadata = {};
  std::size_t null_count = 0;
};

/// Zeros, aligned as Arrow recommends.
std::shared_ptr<std::byte> allocate_buffer(std::size_t count, std::size_t size);

/// Each `size` of the items become one value.
arrow_node fixed_list_of(arrow_node items, std::size_t size);

/// Rising offsets, from 0 on, as i32 or i64.
arrow_buffer offsets_buffer(const std::vector<std::int64_t>& offsets, bool is_short);

/// `values` is an aligned C array of `count` leaves in this machine's byte order. It is shared if
/// Arrow stores them alike. `path` names the field in messages.
arrow_node export_leaves(const leaf_type& type, const arrow_buffer& values, std::size_t count,
                         const std::string& path);

bool have_same_type(const arrow_node& a, const arrow_node& b);

/// These write nothing if they throw.
void write_batch(arrow_node batch, ArrowSchema* type, ArrowArray* array);
/// There is a batch or more, and they have the same type.
void write_stream(std::vector<arrow_node> batches, ArrowArrayStream* stream);

}  // namespace interlane::detail
