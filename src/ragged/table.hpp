#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "interlane/ragged/dynamic_packed.hpp"
#include "interlane/ragged/table.hpp"

namespace interlane::detail {

/// What all batches of a table have in common.
struct table_fields {
  std::optional<schema> record;
  std::vector<list_info> lists;
};

/// Throws argument_error, which calls the table `subject`, unless a batch has the table's fields
/// and lists, with the same types and labels. Padding and byte order may differ.
void require_same_fields(std::string_view subject, const table_fields& table,
                         const table_fields& batch, std::string_view other = "a batch of it");

/// The same for all batches of a table, of which there must be one. Each list must have the
/// offsets for the records of its batch.
void require_like_batches(const table_view& rows);

/// Of each batch: its fields of fixed size, and its list number `k`.
std::vector<dynamic_view> records_in(const table_view& rows);
std::vector<csr_list> lists_in(const table_view& rows, std::size_t k);

/// Zeros of one leaf, which is named `value`.
dynamic_vector make_array(const leaf_type& type, std::size_t count, device where = device::cpu);

/// A list of `count` records whose offsets and values are all zero.
list_field make_list(std::string name, const leaf_type& type, std::size_t count, std::size_t values,
                     device where = device::cpu);

/// The same for the items and the number of values that `list` gives.
list_field make_list(const list_info& list, std::size_t count, device where = device::cpu);

/// Throws argument_error unless the list has `count + 1` offsets, of a type that offsets can have.
scalar offset_type(const csr_list& list, std::size_t count);

/// The offsets of a list of `count` records, from any device. Throws argument_error if they fall
/// or pass the values.
std::vector<std::int64_t> checked_offsets(const csr_list& list, std::size_t count,
                                          const convert_options& options);

/// Where the view's records start if they are a C array of its schema, or else null.
const std::byte* array_start(const dynamic_view& array);

/// The values of a list as records whose one field, `value`, is the item.
dynamic_view as_items(const dynamic_view& values);

/// The same as a C array in this machine's byte order.
dynamic_vector copy_of_items(const dynamic_view& values, device where,
                             const convert_options& options);

template <class Item>
Item* items_of(dynamic_vector& array) {
  return reinterpret_cast<Item*>(array.data());
}

template <class Item>
const Item* items_of(const dynamic_vector& array) {
  return reinterpret_cast<const Item*>(array.data());
}

}  // namespace interlane::detail
