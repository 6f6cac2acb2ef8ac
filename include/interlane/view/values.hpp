#pragma once

// Copies between a place and a plain value, leaf by leaf.

#include <cstddef>

#include "interlane/view/access.hpp"

namespace interlane::detail {

/// Copies into the plain value at `value`, or out of it if `Byte` is const.
template <class Byte, std::size_t Alignment>
struct value_copier {
  Byte* value;

  template <class Access, class... Fields>
  INTERLANE_DETAIL_INLINE void copy_members(const Access& at,
                                            field_list<Fields...> /*each*/) const {
    [[maybe_unused]] const int in_order[] = {
        (value_copier<Byte, alignment_at<Alignment, Fields::offset>>{value + Fields::offset}.copy(
             at.template member<Fields::offset>()),
         0)...};
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Access>
  INTERLANE_DETAIL_INLINE void copy(const Access& at) const {
    using field = typename Access::type;
    if constexpr (array_field<field>) {
      constexpr std::size_t step = sizeof(element_of<field>);
      INTERLANE_DETAIL_UNROLL
      for (std::size_t k = 0; k < extent_of<field>; ++k)
        value_copier<Byte, alignment_at<Alignment, step>>{value + k * step}.copy(at.element(k));
    } else if constexpr (record<field>) {
      copy_members(at, fields_of<field>{});
    } else if constexpr (!copies_as_bytes<field>) {
      __builtin_unreachable();  // As in load_value().
    } else if constexpr (std::is_const_v<Byte>) {
      at.refer() = read_leaf<field, Alignment >= alignof(field)>(value);
    } else {
      write_leaf<field, Alignment >= alignof(field)>(value, at.refer());
    }
  }
};

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Access>
INTERLANE_DETAIL_INLINE typename Access::value load_value(const Access& at) {
  using value = typename Access::value;
  if constexpr (leaves_of<typename Access::type>.storable) {
    value_room<value> room;
    value_copier<std::byte, alignof(value)>{
        reinterpret_cast<std::byte*>(__builtin_addressof(room.value))}
        .copy(at);
    return room.value;
  } else {
    __builtin_unreachable();  // The container has given the error, and this would add more.
  }
}

template <class Access>
INTERLANE_DETAIL_INLINE void store_value(const Access& at, const typename Access::value& value) {
  value_copier<const std::byte, alignof(typename Access::value)>{
      reinterpret_cast<const std::byte*>(__builtin_addressof(value))}
      .copy(at);
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <class A, class B>
INTERLANE_DETAIL_INLINE void swap_values(const A& a, const B& b) {
  const auto first = detail::load_value(a);
  detail::store_value(a, detail::load_value(b));
  detail::store_value(b, first);
}

}  // namespace interlane::detail
