#pragma once

// Lists that are stored apart from their records, as an array of offsets and an array of values:
// in a .safetensors file, and in memory.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "io/stream.hpp"

namespace interlane::detail {

/// Copies bytes out of an array, or into it, from the byte at `offset` on.
using array_reader = std::function<void(std::size_t offset, std::span<std::byte> bytes)>;
using array_writer = std::function<void(std::size_t offset, std::span<const std::byte> bytes)>;

template <class Access>
struct list_arrays {
  Access offsets;
  Access values;
};

/// The length of the longest list. Throws argument_error unless the `count + 1` offsets rise from 0
/// to the number of values.
std::size_t check_offsets(const list_info& list, std::size_t count, const array_reader& offsets);

/// Adds the table's lists to a reader or writer of its fixed fields, which is null if it has none.
std::unique_ptr<table_reader> read_lists_beside(std::unique_ptr<table_reader> records,
                                                const table_info& table,
                                                std::vector<list_arrays<array_reader>> lists);
std::unique_ptr<table_writer> write_lists_beside(std::unique_ptr<table_writer> records,
                                                 const table_info& table,
                                                 std::vector<list_arrays<array_writer>> lists);

}  // namespace interlane::detail
