#pragma once

// The steps from a record's place to its leaves, with what may be done there.

#include <array>
#include <cstddef>
#include <type_traits>

#include "interlane/layout/restricted.hpp"
#include "interlane/record/traits.hpp"
#include "interlane/view/unaligned.hpp"

namespace interlane::detail {

/// The alignment left at `Offset` bytes from an address that has `Alignment`.
template <std::size_t Alignment, std::size_t Offset>
inline constexpr std::size_t alignment_at = (Alignment | Offset) & ~((Alignment | Offset) - 1);

template <class T, class Value>
using const_like = std::conditional_t<std::is_const_v<T>, const Value, Value>;

/// The type of a copy of a field.
template <class Field>
struct field_value : std::type_identity<Field> {};
template <class Element, std::size_t Extent>
struct field_value<Element[Extent]>
    : std::type_identity<std::array<std::remove_cv_t<Element>, Extent>> {};
template <class Column>
struct field_value<split_column<Column>> : std::type_identity<Column> {};

/// A restricted_view's leaves are copies, since a C++ reference cannot say how to load: nvcc
/// ignores __restrict__ on a member, and drops a local variable's at the first atomic or assert.
/// ptxas removes the loads of the members that are not used.
INTERLANE_DETAIL_CALLS_USER_CODE
template <class Leaf, std::size_t Alignment>
INTERLANE_DETAIL_INLINE Leaf read_restricted(const std::byte* from) {
#ifdef __CUDA_ARCH__
  using narrow = std::conditional_t<Alignment == 1, unsigned char, unsigned short>;
  using wide = std::conditional_t<Alignment == 8, unsigned long long, uint4>;
  using unit = std::conditional_t<Alignment == 4, unsigned,
                                  std::conditional_t<(Alignment < 4), narrow, wide>>;
  unit units[sizeof(Leaf) / sizeof(unit)];
  INTERLANE_DETAIL_UNROLL
  for (std::size_t i = 0; i < sizeof(Leaf) / sizeof(unit); ++i)
    units[i] = __ldg(reinterpret_cast<const unit*>(from) + i);
  return read_leaf<Leaf, false>(units);
#else
  return read_leaf<Leaf, Alignment >= alignof(Leaf)>(from);
#endif
}

enum class reference_role {
  whole,     ///< From an index or an iterator, also into an array, so `auto t = v[0]` can name it.
  pointed,   ///< The same from a pointer. CUB passes these on by value.
  part,      ///< A member.
  fleeting,  ///< What `->` leads to, or a member of that. It ends with the full expression.
  loose,     ///< From a device iterator, or a part of such a one. Thrust must copy these.
};

template <class Access>
class field_reference;

/// A place, and what may be done there. `Alignment` is what the plain struct guarantees, so that a
/// leaf is a plain reference in every layout or in none. `Layout` is void inside a record.
template <class Place, bool Writable, std::size_t Alignment, reference_role Role,
          class Layout = void>
struct access {
  using type = typename Place::type;
  using value = typename field_value<type>::type;
  using layout = Layout;
  static constexpr bool writable = Writable;
  static constexpr std::size_t alignment = Alignment;
  static constexpr reference_role role = Role;

  static constexpr bool is_whole = Role == reference_role::whole || Role == reference_role::pointed;

  /// Whether to refuse conversions that would send a write to a copy.
  static constexpr bool guards_writes = Writable && Role != reference_role::loose;

  template <reference_role Other>
  using in_role = access<Place, Writable, Alignment, Other, Layout>;

  using stored =
      std::conditional_t<Alignment >= alignof(type), type, packed_leaf<type, Place::aligns_leaves>>;
  using leaf = std::conditional_t<Writable, stored, const stored>;
  using reference = std::conditional_t<leaf_field<type>,
                                       std::conditional_t<is_restricted<Place>, const type, leaf&>,
                                       field_reference<access>>;

  /// What indexing returns. The `const` lets `auto& p = v[i]` bind; the leaves stay writable.
  using result = std::conditional_t<std::is_scalar_v<reference>, std::remove_const_t<reference>,
                                    const reference>;

  Place place;

  INTERLANE_DETAIL_CALLS_USER_CODE
  INTERLANE_DETAIL_INLINE result refer() const {
    if constexpr (!leaf_field<type>) {
      return reference(*this);
    } else if constexpr (is_restricted<Place>) {
      constexpr bool aligned = Place::aligns_leaves || Alignment >= alignof(type);
      return read_restricted<type, (aligned ? alignof(type) : Alignment)>(place.address());
    } else {
      return *reinterpret_cast<leaf*>(place.address());
    }
  }

  template <std::size_t Offset>
  using member_access =
      access<decltype(std::declval<Place>().template member<Offset>()), Writable,
             alignment_at<Alignment, Offset>, is_whole ? reference_role::part : Role>;

  template <std::size_t Offset>
  using member_reference = typename member_access<Offset>::reference;

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE member_access<Offset> member() const {
    return {place.template member<Offset>()};
  }

  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    constexpr auto inner = Role == reference_role::loose ? Role : reference_role::whole;
    constexpr std::size_t aligned = alignment_at<Alignment, sizeof(element_of<type>)>;
    return access<decltype(place.element(k)), Writable, aligned, inner>{place.element(k)};
  }
};

}  // namespace interlane::detail
