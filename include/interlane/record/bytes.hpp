#pragma once

// Which types can be copied as bytes. Besides the trivial ones, these are types of other libraries
// whose hand-written copies do no more. They are known by their members, so that no header of
// theirs is needed. None has a destructor, so none owns memory.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "interlane/record/left_out.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's own names
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace interlane {
namespace detail {

template <class T, class Source>
concept assigns_bytes =
    std::is_trivially_assignable_v<T&, Source> || !std::is_assignable_v<T&, Source>;

template <class T, class Source>
concept constructs_bytes =
    std::is_trivially_constructible_v<T, Source> || !std::is_constructible_v<T, Source>;

/// No way to copy, move or destroy it runs any code.
template <class T>
concept trivially_copied =
    std::is_object_v<T> && std::is_trivially_copy_constructible_v<T> &&
    std::is_trivially_destructible_v<T> && constructs_bytes<T, T> && assigns_bytes<T, const T&> &&
    assigns_bytes<T, T&> && assigns_bytes<T, T>;

template <class T>
constexpr bool is_bytes_inside();

}  // namespace detail

/// Whether a leaf or a record may be copied as plain bytes. Specialise it for a type whose
/// hand-written copy constructor and assignment do no more than that.
template <class T>
inline constexpr bool copies_as_bytes = detail::is_bytes_inside<T>();

namespace detail {

/// std::pair and std::tuple write out their assignment, for the sake of references as elements.
template <class T>
inline constexpr bool is_plain_tuple = false;

template <template <class...> class Tuple, class... Elements>
// NOLINTNEXTLINE(modernize-type-traits): tuple_size_v would be an error for other templates.
  requires(std::tuple_size<Tuple<Elements...>>::value == sizeof...(Elements))
inline constexpr bool is_plain_tuple<Tuple<Elements...>> =
    std::is_trivially_copy_constructible_v<Tuple<Elements...>> &&
    ((trivially_copied<Elements> || is_plain_tuple<Elements>) && ...);

/// glm's vec, mat and qua, but no class derived from one.
template <class T>
concept glm_type =
    std::same_as<typename T::type, T> && std::is_arithmetic_v<typename T::value_type> &&
    (requires { typename T::bool_type; } || requires { typename T::transpose_type; } ||
     requires(T& q) { q.x, q.w; }) &&
    requires {
      { T::length() } -> std::same_as<typename T::length_type>;
    };

/// Eigen's Matrix and Array of a fixed size, and the Quaternion and Transform that hold one. Its
/// maps and expressions have other template parameters.
template <class T>
inline constexpr bool is_fixed_eigen = false;

template <template <class, int, int, int, int, int> class Matrix, class Scalar, int Rows,
          int Columns, int Options>
  requires(Rows > 0 && Columns > 0 &&
           Matrix<Scalar, Rows, Columns, Options, Rows, Columns>::SizeAtCompileTime ==
               Rows * Columns)
inline constexpr bool is_fixed_eigen<Matrix<Scalar, Rows, Columns, Options, Rows, Columns>> =
    copies_as_bytes<Scalar> && sizeof(Matrix<Scalar, Rows, Columns, Options, Rows, Columns>) ==
                                   sizeof(Scalar) * Rows * Columns;

template <class T, class Matrix>
concept holds_only = is_fixed_eigen<Matrix> && sizeof(T) == sizeof(Matrix);

template <template <class, int> class Quaternion, class Scalar, int Options>
  requires holds_only<Quaternion<Scalar, Options>,
                      typename Quaternion<Scalar, Options>::Coefficients>
inline constexpr bool is_fixed_eigen<Quaternion<Scalar, Options>> = true;

template <template <class, int, int, int> class Transform, class Scalar, int Size, int Mode,
          int Options>
  requires holds_only<Transform<Scalar, Size, Mode, Options>,
                      typename Transform<Scalar, Size, Mode, Options>::MatrixType>
inline constexpr bool is_fixed_eigen<Transform<Scalar, Size, Mode, Options>> = true;

/// A class that declares its own copy constructor or copy assignment gets no move assignment.
template <class T>
concept declares_copy =
    std::is_copy_assignable_v<T> && !requires { static_cast<T & (T::*)(T&&)>(&T::operator=); };

/// Initialises any member, and says by `noexcept` whether that copies as bytes. To refuse the
/// others would make the compiler try their own members instead.
struct member_probe {
  template <class Member>
  operator Member() && noexcept(copies_as_bytes<Member>);
};

template <class T, std::size_t... Indices>
constexpr bool takes_probes(std::index_sequence<Indices...> /*each*/) {
  return takes<T, repeated<member_probe, Indices>...>;
}

/// Whether these probes reach the last member, and find only bytes.
template <class T, std::size_t... Indices>
constexpr bool probes_find_bytes(std::index_sequence<Indices...> /*each*/) {
  return requires {
    {
      T { repeated<member_probe, Indices>()... }
    } noexcept;
  } && !requires { T{repeated<member_probe, Indices>()..., {}}; };
}

/// Searches for the most probes that an aggregate takes. It takes `Low`.
template <class T, std::size_t Low, std::size_t High>
constexpr bool has_only_bytes_members() {
  constexpr std::size_t middle = (Low + High + 1) / 2;
  if constexpr (Low >= High) {
    return probes_find_bytes<T>(std::make_index_sequence<Low>());
  } else if constexpr (takes_probes<T>(std::make_index_sequence<middle>())) {
    return has_only_bytes_members<T, middle, High>();
  } else {
    return has_only_bytes_members<T, Low, middle - 1>();
  }
}

/// Members without a default constructor make an aggregate refuse its first few counts.
template <class T, std::size_t Count = 1>
constexpr bool is_aggregate_of_bytes() {
  constexpr std::size_t most_needed = 16;
  if constexpr (takes_probes<T>(std::make_index_sequence<Count>())) {
    return has_only_bytes_members<T, Count, (sizeof(T) < most_probes ? sizeof(T) : most_probes)>();
  } else if constexpr (Count < most_needed) {
    return is_aggregate_of_bytes<T, Count + 1>();
  } else {
    return false;
  }
}

template <class T>
constexpr bool is_bytes_inside() {
  // NOLINTBEGIN(bugprone-branch-clone): each test needs those before it to have failed.
  if constexpr (std::is_same_v<T, __half2> || std::is_same_v<T, __nv_bfloat162>) {
    return true;
  } else if constexpr (trivially_copied<T>) {
    return true;
  } else if constexpr (!std::is_class_v<T> || !std::is_trivially_destructible_v<T> ||
                       !std::is_copy_constructible_v<T>) {
    return false;
  } else if constexpr (is_plain_tuple<T> || glm_type<T> || is_fixed_eigen<T>) {
    return true;
  } else if constexpr (std::is_aggregate_v<T> && std::is_copy_assignable_v<T> &&
                       !declares_copy<T>) {
    // It has no constructors, and its own move assignment would have deleted the copy constructor.
    return is_aggregate_of_bytes<T>();
  } else {
    return false;
  }
  // NOLINTEND(bugprone-branch-clone)
}

}  // namespace detail
}  // namespace interlane
