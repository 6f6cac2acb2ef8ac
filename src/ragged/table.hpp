#pragma once

#include <cstddef>
#include <cstdint>

#include "interlane/ragged/table.hpp"

namespace interlane::detail {

/// Zeros of one leaf, which is named `value`.
dynamic_vector make_array(const leaf_type& type, std::size_t count, device where = device::cpu);

/// A list of `count` records whose offsets and values are all zero.
list_field make_list(std::string name, const leaf_type& type, std::size_t count, std::size_t values,
                     device where = device::cpu);

template <class Item>
Item* items_of(dynamic_vector& array) {
  return reinterpret_cast<Item*>(array.data());
}

template <class Item>
const Item* items_of(const dynamic_vector& array) {
  return reinterpret_cast<const Item*>(array.data());
}

}  // namespace interlane::detail
