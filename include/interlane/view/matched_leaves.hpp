#pragma once

// Pairs the leaves of the struct that a function sees with those of a stored record, for il::as.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/record/numbers.hpp"
#include "interlane/view/struct_copy.hpp"

namespace interlane::detail {

/// The number that a leaf's bits are, as in a schema. Any other leaf gives itself.
template <class Leaf>
struct number_in : std::type_identity<Leaf> {};
template <class Leaf>
  requires std::is_enum_v<Leaf>
struct number_in<Leaf> : std::underlying_type<Leaf> {};
template <>
struct number_in<__half> : std::type_identity<f16> {};
template <>
struct number_in<__nv_bfloat16> : std::type_identity<bf16> {};

template <class Leaf>
concept converting_leaf = number<typename number_in<Leaf>::type>;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define INTERLANE_DETAIL_AXIS_IS_AT(name, index)                                \
  (axes_in<T> <= index || (std::is_same_v<decltype(T::name), decltype(T::x)> && \
                           __builtin_offsetof(T, name) == index * sizeof(T::x)))
// NOLINTEND(bugprone-macro-parentheses)

/// Whether it has `x`, `y` and so on, of one type and in that order, and nothing else. One of glm's
/// may end with padding.
template <class T>
concept holds_only_axes = axes_in<T> > 0 && std::is_standard_layout_v<T> &&
                          (sizeof(T::x) * axes_in<T> == sizeof(T) || glm_type<T>) &&
                          INTERLANE_DETAIL_AXIS_IS_AT(x, 0) && INTERLANE_DETAIL_AXIS_IS_AT(y, 1) &&
                          INTERLANE_DETAIL_AXIS_IS_AT(z, 2) && INTERLANE_DETAIL_AXIS_IS_AT(w, 3);
#undef INTERLANE_DETAIL_AXIS_IS_AT

/// The types that are known to hold only scalars count as arrays here even without INTERLANE_SPLIT.
template <class Field>
struct as_array : array_traits<Field> {};

template <leaf_field Field>
  requires holds_only_axes<Field>
struct as_array<Field> : array_traits<decltype(Field::x)[axes_in<Field>]> {};

template <leaf_field Field>
  requires(!holds_only_axes<Field> && (glm_type<Field> || is_fixed_eigen<Field>))
struct as_array<Field> : split_traits<Field> {};

template <class Field>
using element_in = std::remove_cv_t<typename as_array<Field>::element>;

/// Two of Eigen's matrices may have equally many elements, in different orders.
template <class A, class B>
concept ordered_differently = (A::IsVectorAtCompileTime == 0 || B::IsVectorAtCompileTime == 0) &&
                              (int{A::RowsAtCompileTime} != int{B::RowsAtCompileTime} ||
                               int{A::IsRowMajor} != int{B::IsRowMajor});

template <class A, class B>
concept same_extent = as_array<A>::extent == as_array<B>::extent && !ordered_differently<A, B>;

/// The offset in `Stored` of the member that `Seen` has at `Offset`, or no_offset.
template <class Seen, std::size_t Offset, class Stored>
inline constexpr std::size_t stored_offset = [] {
  constexpr std::uint64_t key = named_fields<Seen>.keys[field_number<Seen, Offset>];
  for (std::size_t i = 0; i < fields_of<Stored>::count; ++i) {
    if (named_fields<Stored>.keys[i] == key) return fields_of<Stored>::offset_at(i);
  }
  return no_offset;
}();

/// A field of `Seen` without a partner. Only the first one's report is instantiated.
template <class Seen, misuse Kind, std::uint64_t Key>
struct mismatch {
  using error = report<Seen, Kind, Key>;
};

/// What match_leaves() finds. `Mismatch` is void if no field can be named.
template <bool Matches, bool Covers = false, class Mismatch = void>
struct leaf_match {
  static constexpr bool matches = Matches;
  static constexpr bool covers = Covers;  ///< Whether every stored leaf has a partner.
  using first_mismatch = Mismatch;

  template <class Next>
  constexpr auto operator&(Next /*next*/) const {
    if constexpr (Matches) {
      return leaf_match<Next::matches, Covers && Next::covers, typename Next::first_mismatch>();
    } else {
      return *this;
    }
  }
};

template <class Seen, class Stored>
constexpr auto match_leaves();

template <class Seen, class Field, class Stored>
constexpr auto match_member() {
  constexpr std::uint64_t key = named_fields<Seen>.keys[field_number<Seen, Field::offset>];
  constexpr std::size_t offset = stored_offset<Seen, Field::offset, Stored>;
  if constexpr (offset == no_offset) {
    return leaf_match<false, false, mismatch<Seen, misuse::not_stored, key>>();
  } else {
    using found = decltype(match_leaves<typename Field::type, field_type<Stored, offset>>());
    if constexpr (found::matches || !std::is_void_v<typename found::first_mismatch>) {
      return found();
    } else {
      return leaf_match<false, false, mismatch<Seen, misuse::stored_otherwise, key>>();
    }
  }
}

template <class Seen, class Stored>
constexpr auto match_leaves() {
  if constexpr (std::is_same_v<Seen, Stored> ||
                (converting_leaf<Seen> && converting_leaf<Stored>)) {
    return leaf_match<true, true>();
  } else if constexpr (record<Seen> && record<Stored>) {
    return []<class... Fields>(field_list<Fields...>) {
      return (leaf_match<true, sizeof...(Fields) == fields_of<Stored>::count>() & ... &
              match_member<Seen, Fields, Stored>());
    }(fields_of<Seen>{});
  } else if constexpr (same_extent<Seen, Stored>) {
    return match_leaves<element_in<Seen>, element_in<Stored>>();
  } else {
    return leaf_match<false>();
  }
}

template <class Seen, class Stored>
using match_of = decltype(match_leaves<std::remove_const_t<Seen>, std::remove_const_t<Stored>>());

/// Calls `visit.leaf<SeenNumber, StoredNumber>(offset, address)` for each leaf of `Seen`, which is
/// at `offset` in its struct, with the address of its partner at the place. An opaque leaf that
/// both have comes as several unsigned integers.
template <class Seen, class Place, class Visit>
INTERLANE_DETAIL_INLINE void visit_matched(const Place& place, std::size_t offset,
                                           const Visit& visit);

template <class Seen, class Place, class Visit, class... Fields>
INTERLANE_DETAIL_INLINE void visit_matched_members(const Place& place, std::size_t offset,
                                                   const Visit& visit,
                                                   field_list<Fields...> /*each*/) {
  using stored = typename Place::type;
  [[maybe_unused]] const int in_order[] = {
      (detail::visit_matched<typename Fields::type>(
           place.template member<stored_offset<Seen, Fields::offset, stored>>(),
           offset + Fields::offset, visit),
       0)...};
}

template <class Element, class Place, class Visit, std::size_t... Indices>
INTERLANE_DETAIL_INLINE void visit_matched_elements(const Place& place, std::size_t offset,
                                                    const Visit& visit,
                                                    std::index_sequence<Indices...> /*each*/) {
  [[maybe_unused]] const int in_order[] = {
      (detail::visit_matched<Element>(place.element(Indices), offset + Indices * sizeof(Element),
                                      visit),
       0)...};
}

template <class Seen, class Place, class Visit>
INTERLANE_DETAIL_INLINE void visit_matched(const Place& place, std::size_t offset,
                                           const Visit& visit) {
  using stored = typename Place::type;
  if constexpr (!match_of<Seen, stored>::matches) {
    return;  // il::as has given the error.
  } else if constexpr (converting_leaf<Seen>) {
    visit.template leaf<typename number_in<Seen>::type, typename number_in<stored>::type>(
        offset, place.address());
  } else if constexpr (record<Seen> && record<stored>) {
    detail::visit_matched_members<Seen>(place, offset, visit, fields_of<Seen>{});
  } else if constexpr (leaf_field<stored> && std::is_same_v<Seen, stored>) {
    using pieces = std::array<unsigned_of<piece_size<Seen>>, sizeof(Seen) / piece_size<Seen>>;
    detail::visit_matched<pieces>(struct_place<pieces>{place.address()}, offset, visit);
  } else if constexpr (leaf_field<stored>) {
    using elements = std::array<element_in<stored>, as_array<stored>::extent>;
    detail::visit_matched<Seen>(struct_place<elements>{place.address()}, offset, visit);
  } else {
    using element = element_in<Seen>;
    constexpr std::size_t extent = extent_of<stored>;
    if constexpr (expands_loops && leaves_of<stored>.count <= most_expanded_pieces) {
      detail::visit_matched_elements<element>(place, offset, visit,
                                              std::make_index_sequence<extent>());
    } else if constexpr (leaves_of<stored>.count <= most_unrolled_leaves) {
      INTERLANE_DETAIL_UNROLL
      for (std::size_t k = 0; k < extent; ++k)
        detail::visit_matched<element>(place.element(k), offset + k * sizeof(element), visit);
    } else {
      for (std::size_t k = 0; k < extent; ++k)
        detail::visit_matched<element>(place.element(k), offset + k * sizeof(element), visit);
    }
  }
}

}  // namespace interlane::detail
