#pragma once

// Some rows of records with lists, and lists as a matrix. All of it works on the host and on a GPU,
// where a call waits for its stream to learn the result's size, and returns with the copy queued.
// Offsets that fall, or pass their values, throw argument_error.
//
//   list_field batch = gather(tokens, indices);
//   padded_list input = to_padded(batch.view(), 512, std::int32_t{-1});

#include <cstddef>
#include <optional>
#include <span>

#include "interlane/ragged/table.hpp"

namespace interlane {

/// Records `first` to `first + count`, in the same memory.
csr_view slice(const csr_view& rows, std::size_t first, std::size_t count);

/// The lists at these indices, on the device of their values. It reads only those, unless the
/// values must first be converted to a plain array, as big-endian ones must.
list_field gather(const csr_list& list, const dynamic_view& indices,
                  const convert_options& options = {});
/// The same from a list that lies in several batches.
list_field gather(std::span<const csr_list> batches, const dynamic_view& indices,
                  const convert_options& options = {});
/// The same for whole records, whose fields of fixed size get the layout.
table gather(const table_view& rows, const dynamic_view& indices, const layout& rule,
             const convert_options& options = {});

/// The lists of all batches, one after another. They must have one type of item.
list_field concat(std::span<const csr_list> batches, device where = device::cpu,
                  const convert_options& options = {});

/// How lists are padded to one width.
struct pad_options {
  /// Whether a longer list loses its end. Otherwise it throws argument_error.
  bool truncate = false;
  /// As in convert_options.
  unsigned threads = 0;
  cuda_stream stream = nullptr;
};

/// The lists of all records, padded to one width.
struct padded_list {
  std::size_t width;
  dynamic_vector values;   ///< `width` items for each record.
  dynamic_vector lengths;  ///< One `i64` for each record: how many of its items are not filling.
};

/// Fills up each list to `width` items, or without one to the longest list's. `fill` is a view of
/// one item, of the list's type.
padded_list to_padded(const csr_list& list, std::optional<std::size_t> width,
                      const dynamic_view& fill, const pad_options& options = {});

template <class Item>
  requires(!std::is_convertible_v<Item, dynamic_view>)
padded_list to_padded(const csr_list& list, std::optional<std::size_t> width, const Item& fill,
                      const pad_options& options = {}) {
  return to_padded(list, width, detail::view_of_array(std::span(&fill, 1), device::cpu), options);
}

}  // namespace interlane
