#pragma once

#include <cstddef>
#include <type_traits>

#include "interlane/view/operators.hpp"
#include "interlane/view/struct_copy.hpp"

// With this, clang warns of `T& p = il::edit(v[i])`.
#ifdef __clang__
#define INTERLANE_DETAIL_ENDS_WITH_OBJECT [[clang::lifetimebound]]
#else
#define INTERLANE_DETAIL_ENDS_WITH_OBJECT
#endif

namespace interlane {
namespace detail {

/// A struct that stores its changes when it ends. It cannot be moved, so it does that once.
template <class Value, class Place, std::size_t Alignment>
class edited {
 public:
  INTERLANE_DETAIL_INLINE explicit edited(const Place& place) : place_(place) { copy_.load(place); }
  edited(const edited&) = delete;
  edited& operator=(const edited&) = delete;
  INTERLANE_DETAIL_INLINE ~edited() { copy_.store_changes(place_); }

  INTERLANE_DETAIL_INLINE operator Value&() const INTERLANE_DETAIL_ENDS_WITH_OBJECT {
    return copy_.now.value;
  }
  INTERLANE_DETAIL_INLINE Value& operator*() const INTERLANE_DETAIL_ENDS_WITH_OBJECT {
    return copy_.now.value;
  }
  INTERLANE_DETAIL_INLINE Value* operator->() const { return __builtin_addressof(copy_.now.value); }

 private:
  Place place_;
  mutable struct_copy<Value, Alignment> copy_;
};

template <class Value, std::size_t Alignment, class Object>
INTERLANE_DETAIL_INLINE auto edit_object(Object& stored) {
  return edited<Value, struct_place<Value>, Alignment>(
      {reinterpret_cast<std::byte*>(__builtin_addressof(stored))});
}

}  // namespace detail

/// A real struct with the value of a record, or of any part of one, for member functions and `T&`
/// parameters: `il::edit(v[i])->advance(dt)`, `legacy(il::edit(v[i]))`, or `auto p =
/// il::edit(v[i])` for several statements. When it ends, it stores the leaves whose bits changed,
/// and no others. A reference or pointer into it ends with it.
template <class Access>
[[nodiscard]] INTERLANE_DETAIL_INLINE auto edit(const detail::field_reference<Access>& stored) {
  static_assert(Access::writable, "interlane: these records are read-only; il::value copies one");
  const auto& at = stored.interlane_access;
  return detail::edited<typename Access::value, decltype(at.place), Access::alignment>(at.place);
}

/// The same for a leaf, so that code need not change when the leaf's type is split or packed.
template <class Leaf>
  requires(!detail::proxy<Leaf> && !std::is_const_v<Leaf> && copies_as_bytes<Leaf>)
[[nodiscard]] INTERLANE_DETAIL_INLINE auto edit(Leaf& stored) {
  return detail::edit_object<Leaf, alignof(Leaf)>(stored);
}

template <class Leaf, bool Aligned>
[[nodiscard]] INTERLANE_DETAIL_INLINE auto edit(detail::packed_leaf<Leaf, Aligned>& stored) {
  return detail::edit_object<Leaf, (Aligned ? alignof(Leaf) : 1)>(stored);
}

}  // namespace interlane

#undef INTERLANE_DETAIL_ENDS_WITH_OBJECT
