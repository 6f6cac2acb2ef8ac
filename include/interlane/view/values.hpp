#pragma once

// Copies between a reference and a plain value, leaf by leaf.

#include <cstddef>

#include "interlane/record/traits.hpp"
#include "interlane/view/unaligned.hpp"

namespace interlane::detail {

/// The alignment left at `Offset` bytes from an address that has `Alignment`.
template <std::size_t Alignment, std::size_t Offset>
inline constexpr std::size_t alignment_at = (Alignment | Offset) & ~((Alignment | Offset) - 1);

/// Copies into the plain value at `value`, or out of it if `Byte` is const.
template <class Byte, std::size_t Alignment>
struct value_copier {
  Byte* value;

  template <class Field, std::size_t Offset, class Reference>
  INTERLANE_DETAIL_INLINE void operator()(field_of<Field, Offset> /*field*/,
                                          Reference&& stored) const {
    value_copier<Byte, alignment_at<Alignment, Offset>>{value + Offset}.template copy<Field>(
        stored);
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Field, class Reference>
  INTERLANE_DETAIL_INLINE void copy(Reference&& stored) const {
    if constexpr (array_field<Field>) {
      using one = element_of<Field>;
      INTERLANE_DETAIL_UNROLL
      for (std::size_t k = 0; k < extent_of<Field>; ++k) {
        value_copier<Byte, alignment_at<Alignment, sizeof(one)>>{value + k * sizeof(one)}
            .template copy<one>(stored[k]);
      }
    } else if constexpr (record<Field>) {
      interlane_visit(tag<Field>(), stored, *this);
    } else if constexpr (!copies_as_bytes<Field>) {
      __builtin_unreachable();  // As in load_value().
    } else if constexpr (std::is_const_v<Byte>) {
      stored = read_leaf<Field, Alignment >= alignof(Field)>(value);
    } else {
      write_leaf<Field, Alignment >= alignof(Field)>(value, stored);
    }
  }
};

template <class Field, class Reference>
INTERLANE_DETAIL_INLINE void load_into(Field& value, const Reference& stored) {
  value_copier<std::byte, alignof(Field)>{reinterpret_cast<std::byte*>(__builtin_addressof(value))}
      .template copy<Field>(stored);
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Field, class Reference>
INTERLANE_DETAIL_INLINE Field load_value(const Reference& stored) {
  if constexpr (leaves_of<Field>.storable) {
    value_room<Field> room;
    load_into(room.value, stored);
    return room.value;
  } else {
    __builtin_unreachable();  // The container has given the error, and this would add more.
  }
}

template <class Field, class Reference>
INTERLANE_DETAIL_INLINE void store_value(const Reference& stored, const Field& value) {
  value_copier<const std::byte, alignof(Field)>{
      reinterpret_cast<const std::byte*>(__builtin_addressof(value))}
      .template copy<Field>(stored);
}

}  // namespace interlane::detail
