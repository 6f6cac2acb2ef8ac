#pragma once

// What a record is at compile time: fields, each a leaf, an array or a record again.

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "interlane/base/annotations.hpp"
#include "interlane/base/device.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's own names
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace interlane {

/// Whether a leaf may be stored as plain bytes. Specialise it for a type whose hand-written copy
/// constructor does no more than that.
template <class Leaf>
inline constexpr bool copies_as_bytes =
    (std::is_trivially_copy_constructible_v<Leaf> && std::is_trivially_destructible_v<Leaf> &&
     std::is_object_v<Leaf>) ||
    std::is_same_v<Leaf, __half2> || std::is_same_v<Leaf, __nv_bfloat162>;

namespace detail {

/// The second argument only makes lookup search `interlane` as well as the namespace of `T`.
template <class T, class = device>
struct tag {};

}  // namespace detail

/// A type that INTERLANE_RECORD describes.
template <class T>
concept record = requires { interlane_fields(detail::tag<T>()); };

namespace detail {

template <class Field>
struct array_traits {};

template <class Element, std::size_t Extent>
struct array_traits<Element[Extent]> {
  using element = Element;
  static constexpr std::size_t extent = Extent;
};

template <class Element, std::size_t Extent>
  requires(Extent > 0)
struct array_traits<std::array<Element, Extent>> : array_traits<Element[Extent]> {};

template <class Field>
concept array_field = requires { typename array_traits<Field>::element; };

template <class Field>
concept leaf_field = !array_field<Field> && !record<Field>;

template <class Array>
using element_of = std::remove_cv_t<typename array_traits<Array>::element>;

template <class Array>
inline constexpr std::size_t extent_of = array_traits<Array>::extent;

template <class Field, std::size_t Offset>
struct field_of {
  using type = Field;
  static constexpr std::size_t offset = Offset;
};

template <class... Fields>
constexpr bool follow_each_other() {
  constexpr std::size_t offsets[] = {Fields::offset...};
  constexpr std::size_t sizes[] = {sizeof(typename Fields::type)...};
  for (std::size_t i = 1; i < sizeof...(Fields); ++i) {
    if (offsets[i] < offsets[i - 1] + sizes[i - 1]) return false;
  }
  return true;
}

/// Fields are known by their offsets, which the macro can spell and their indices it cannot.
template <class... Fields>
struct field_list {
  static constexpr std::size_t count = sizeof...(Fields);

  static constexpr std::size_t index_at(std::size_t offset) {
    constexpr std::size_t offsets[] = {Fields::offset...};
    std::size_t index = 0;
    while (offsets[index] != offset) ++index;
    return index;
  }

  static_assert(follow_each_other<Fields...>(),
                "interlane: list a record's members in the order of their declaration, and only "
                "one member of a union");

  struct lookup : Fields... {};

  const char* names;  ///< As the macro got them, with commas between.
};

template <class T>
using fields_of = decltype(interlane_fields(tag<T>()));

template <std::size_t Offset, class Field>
std::type_identity<Field> field_type_at(const field_of<Field, Offset>*);

template <class T, std::size_t Offset>
using field_type = typename decltype(field_type_at<Offset>(
    static_cast<typename fields_of<T>::lookup*>(nullptr)))::type;

template <class T, std::size_t Offset>
inline constexpr std::size_t field_number = fields_of<T>::index_at(Offset);

inline constexpr std::size_t no_offset = ~std::size_t{0};

template <class A, class B>
constexpr bool same_member(A a, B b) {
  if constexpr (std::is_same_v<A, B>) {
    return a == b;
  } else {
    return false;
  }
}

template <class T, auto Member>
constexpr std::size_t find_member() {
  constexpr std::size_t offset = interlane_offset(tag<T>(), Member);
  static_assert(offset != no_offset, "interlane: this pointer names no member of the record");
  return offset;
}

template <class T, auto Member>
inline constexpr std::size_t offset_of = find_member<T, Member>();

/// Sums over the leaves of a field.
struct leaf_totals {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t alignment = 1;  ///< The largest.
  bool storable = true;

  friend constexpr leaf_totals operator+(const leaf_totals& a, const leaf_totals& b) {
    return {a.count + b.count, a.bytes + b.bytes,
            a.alignment < b.alignment ? b.alignment : a.alignment, a.storable && b.storable};
  }
};

template <class Field>
constexpr leaf_totals sum_leaves() {
  if constexpr (array_field<Field>) {
    constexpr leaf_totals one = sum_leaves<element_of<Field>>();
    return {one.count * extent_of<Field>, one.bytes * extent_of<Field>, one.alignment,
            one.storable};
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      leaf_totals total{.storable = std::is_trivially_destructible_v<Field>};
      for (const leaf_totals& part : {sum_leaves<typename Fields::type>()...}) total = total + part;
      return total;
    }(fields_of<Field>{});
  } else {
    return {1, sizeof(Field), alignof(Field), copies_as_bytes<Field>};
  }
}

template <class Field>
inline constexpr leaf_totals leaves_of = sum_leaves<Field>();

/// `type` is `T`, unless it cannot be stored.
template <class T>
struct storable {
  static_assert(record<T>,
                "interlane: this type is no record; put INTERLANE_RECORD(Type, members...) after "
                "it, in its namespace");
  static_assert(
      !record<T> || leaves_of<T>.storable,
      "interlane: a member of this record cannot be copied as bytes, as std::string cannot");
  using type = T;
};

}  // namespace detail
}  // namespace interlane
