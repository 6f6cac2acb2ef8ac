#pragma once

// Finds the values that a path of members and indices names, for a column or a tile as a span.

#include <cstddef>
#include <type_traits>

#include "interlane/layout/block.hpp"

namespace interlane::detail {

template <auto... Members>
struct member_path {};

template <class Place>
INTERLANE_DETAIL_INLINE Place follow_path(const Place& at, member_path<> /*none*/) {
  return at;
}

/// An array on the way takes the next index.
template <class Place, auto... Members, class... Indices>
  requires array_field<typename Place::type>
INTERLANE_DETAIL_INLINE auto follow_path(const Place& at, member_path<Members...> path,
                                         std::size_t k, Indices... indices) {
  INTERLANE_DETAIL_ASSERT(k < extent_of<typename Place::type>,
                          "an index into a record's array is out of range");
  return follow_path(at.element(k), path, indices...);
}

template <class Place, auto Member, auto... Members, class... Indices>
  requires record<typename Place::type>
INTERLANE_DETAIL_INLINE auto follow_path(const Place& at, member_path<Member, Members...> /*path*/,
                                         Indices... indices) {
  return follow_path(at.template member<offset_of<typename Place::type, Member>>(),
                     member_path<Members...>(), indices...);
}

/// Whether the values of `Field`, within the top-level member `Top`, form a plain array.
template <class T, class Layout, auto Top, class Field>
constexpr bool forms_column() {
  using map = mapping<T, Layout>;
  if constexpr (std::is_same_v<Layout, soa>) {
    return leaf_field<Field>;
  } else if constexpr (std::is_same_v<Layout, aos>) {
    return sizeof(Field) == sizeof(T) && alignof(Field) <= alignof(T);
  } else {
    constexpr std::size_t group = map::template group_of<offset_of<T, Top>>;
    return map::width == 1 && map::template tile_stride<group> == sizeof(Field) &&
           leaves_of<Field>.bytes == sizeof(Field) &&
           map::template alignment<group> >= alignof(Field);
  }
}

}  // namespace interlane::detail
