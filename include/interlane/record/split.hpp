#pragma once

// The line that makes a vector or matrix type an array of its scalars.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/base/annotations.hpp"
#include "interlane/record/bytes.hpp"

/// Lets layouts place each scalar of a type on its own, as they do those of an array:
/// `INTERLANE_SPLIT(glm::vec3);`. It stands at global scope, before any record that holds the type.
/// The type must consist of scalars of one type and nothing else, which may be private.
#define INTERLANE_SPLIT(...)                                       \
  template <>                                                      \
  inline constexpr bool interlane::detail::is_split<__VA_ARGS__> = \
      interlane::detail::check_split<__VA_ARGS__>()

namespace interlane::detail {

template <class T>
inline constexpr bool is_split = false;

/// A column of a split matrix. It is split too, even where its own type is otherwise whole.
template <class Column>
struct split_column {
  Column whole;
};

template <class T>
inline constexpr std::size_t axes_in =
    std::size_t{requires(T& v) { v.x; }} + std::size_t{requires(T& v) { v.y; }} +
    std::size_t{requires(T& v) { v.z; }} + std::size_t{requires(T& v) { v.w; }};

/// What a type is an array of, or void. Eigen names it; others show it by `[]` or by `x`. clang
/// shows a `__device__` operator only to a function that is for the device too.
template <class T>
INTERLANE_HOST_DEVICE auto find_split_element() {
  if constexpr (!std::is_class_v<T>) {  // NOLINT(bugprone-branch-clone): a pointer has [] too
    return std::type_identity<void>();
  } else if constexpr (is_fixed_eigen<T>) {
    return std::type_identity<typename T::Scalar>();
  } else if constexpr (requires(T& v) { v[0]; }) {
    using given = decltype(std::declval<T&>()[0]);
    using part = std::remove_cvref_t<given>;
    if constexpr (!std::is_lvalue_reference_v<given> && !std::is_arithmetic_v<part>) {
      return std::type_identity<void>();
    } else if constexpr (std::is_void_v<typename decltype(find_split_element<part>())::type>) {
      return std::type_identity<part>();
    } else {
      return std::type_identity<split_column<part>>();
    }
  } else if constexpr (requires(T& v) { requires sizeof(v.x) * axes_in<T> == sizeof(T); }) {
    return std::type_identity<std::remove_cv_t<decltype(T::x)>>();
  } else {
    return std::type_identity<void>();
  }
}

template <class T>
using split_element = typename decltype(find_split_element<T>())::type;

template <class T>
constexpr bool check_split() {
  constexpr bool splits =
      copies_as_bytes<T> && requires { requires sizeof(T) % sizeof(split_element<T>) == 0; };
  static_assert(splits,
                "interlane: only a fixed number of scalars, reached by [] or as x, y, z and w, can "
                "be split; give another struct INTERLANE_RECORD");
  return splits;
}

}  // namespace interlane::detail
