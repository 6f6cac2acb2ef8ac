#pragma once

// A real struct as a copy of a record in any layout, and the way back for what changed in it.
//
// Both go by *pieces*. A number is one piece, and a larger leaf, such as a vector type of another
// library, is several of up to 8 bytes. Once a function on the copy is inlined, the compiler sees
// which pieces it leaves alone, and drops their loads, comparisons and stores.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/base/checks.hpp"
#include "interlane/layout/aos.hpp"
#include "interlane/view/values.hpp"

namespace interlane::detail {

template <std::size_t Size>
using unsigned_of = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

/// `Bits` in a copy at `offset`, and in the layout at `address`, which has `Alignment`. `Number` is
/// the leaf's own type if the piece is a whole number, which tells a compiler what it cannot alias.
template <class Bits, std::size_t Alignment, class Number = void>
struct leaf_piece {
  using bits = Bits;
  static constexpr std::size_t size = sizeof(Bits);
  static constexpr std::size_t alignment = Alignment < size ? Alignment : size;

  std::size_t offset;
  std::byte* address;

  INTERLANE_DETAIL_INLINE Bits in(const void* copy) const {
    Bits value;
    __builtin_memcpy(&value, static_cast<const std::byte*>(copy) + offset, size);
    return value;
  }
  INTERLANE_DETAIL_INLINE void put(void* copy, Bits value) const {
    __builtin_memcpy(static_cast<std::byte*>(copy) + offset, &value, size);
  }

  INTERLANE_DETAIL_INLINE Bits load() const {
    unit units[size / alignment];
    INTERLANE_DETAIL_UNROLL
    for (std::size_t i = 0; i < size / alignment; ++i)
      units[i] = reinterpret_cast<const unit*>(address)[i];
    Bits value;
    __builtin_memcpy(&value, units, size);
    return value;
  }
  INTERLANE_DETAIL_INLINE void store(Bits value) const {
    unit units[size / alignment];
    __builtin_memcpy(units, &value, size);
    INTERLANE_DETAIL_UNROLL
    for (std::size_t i = 0; i < size / alignment; ++i)
      reinterpret_cast<unit*>(address)[i] = units[i];
  }

 private:
  struct __attribute__((may_alias)) any_bits {
    unsigned_of<alignment> value;
  };
  using unit = std::conditional_t<!std::is_void_v<Number> && alignment == size, Number, any_bits>;
};

template <class Leaf>
concept number_leaf = (std::is_integral_v<Leaf> || std::is_floating_point_v<Leaf>) &&
                      !std::is_same_v<Leaf, bool> && sizeof(Leaf) <= 8;

/// The largest power of two that divides its size, but for an opaque leaf no more than a member of
/// it is likely to have.
template <class Leaf>
inline constexpr std::size_t piece_size = alignment_at < sizeof(Leaf),
                             (number_leaf<Leaf> || alignof(Leaf) >= 8) ? 8 : 4 > ;

/// Arrays of more leaves are not unrolled, so their copy is always whole.
inline constexpr std::size_t most_unrolled_leaves = 1024;

/// A host compiler decides which pieces are constant before it unrolls loops, so it gets none.
#if defined(__OPTIMIZE__) && !defined(INTERLANE_DETAIL_ON_DEVICE)
inline constexpr bool expands_loops = true;
#else
inline constexpr bool expands_loops = false;
#endif

/// The time to compile an expanded array grows with the square of its length.
inline constexpr std::size_t most_expanded_pieces = 256;

/// Calls `visit(leaf_piece)` for each piece at a place. The place's field is at `offset` in the
/// copy, where it has `Alignment`. A visitor with `whole_leaf(place, offset)` gets leaves instead.
template <std::size_t Alignment, class Place, class Visit>
INTERLANE_DETAIL_INLINE void visit_pieces(const Place& place, std::size_t offset,
                                          const Visit& visit);

template <std::size_t Alignment, class Place, class Visit, class... Fields>
INTERLANE_DETAIL_INLINE void visit_members(const Place& place, std::size_t offset,
                                           const Visit& visit, field_list<Fields...> /*each*/) {
  [[maybe_unused]] const int in_order[] = {
      (detail::visit_pieces<alignment_at<Alignment, Fields::offset>>(
           place.template member<Fields::offset>(), offset + Fields::offset, visit),
       0)...};
}

template <std::size_t Alignment, class Place, class Visit, std::size_t... Indices>
INTERLANE_DETAIL_INLINE void visit_elements(const Place& place, std::size_t offset,
                                            const Visit& visit,
                                            std::index_sequence<Indices...> /*each*/) {
  constexpr std::size_t step = sizeof(element_of<typename Place::type>);
  [[maybe_unused]] const int in_order[] = {
      (detail::visit_pieces<Alignment>(place.element(Indices), offset + Indices * step, visit),
       0)...};
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <class Piece, class Visit, std::size_t... Indices>
INTERLANE_DETAIL_INLINE void visit_leaf(std::byte* address, std::size_t offset, const Visit& visit,
                                        std::index_sequence<Indices...> /*each*/) {
  [[maybe_unused]] const int in_order[] = {
      (visit(Piece{offset + Indices * Piece::size, address + Indices * Piece::size}), 0)...};
}

INTERLANE_DETAIL_CALLS_USER_CODE
template <std::size_t Alignment, class Place, class Visit>
INTERLANE_DETAIL_INLINE void visit_pieces(const Place& place, std::size_t offset,
                                          const Visit& visit) {
  using field = typename Place::type;
  if constexpr (array_field<field>) {
    constexpr std::size_t step = sizeof(element_of<field>);
    constexpr std::size_t inner = alignment_at<Alignment, step>;
    if constexpr (expands_loops && leaves_of<field>.count <= most_expanded_pieces) {
      detail::visit_elements<inner>(place, offset, visit,
                                    std::make_index_sequence<extent_of<field>>());
    } else if constexpr (leaves_of<field>.count <= most_unrolled_leaves) {
      INTERLANE_DETAIL_UNROLL
      for (std::size_t k = 0; k < extent_of<field>; ++k)
        detail::visit_pieces<inner>(place.element(k), offset + k * step, visit);
    } else {
      for (std::size_t k = 0; k < extent_of<field>; ++k)
        detail::visit_pieces<inner>(place.element(k), offset + k * step, visit);
    }
  } else if constexpr (record<field>) {
    detail::visit_members<Alignment>(place, offset, visit, fields_of<field>{});
  } else if constexpr (requires { visit.whole_leaf(place, offset); }) {
    visit.whole_leaf(place, offset);
  } else {
    constexpr std::size_t size = piece_size<field>;
    using piece = leaf_piece<unsigned_of<size>, Place::aligns_leaves ? alignof(field) : Alignment,
                             std::conditional_t<number_leaf<field>, field, void>>;
    if constexpr (expands_loops && sizeof(field) / size <= most_expanded_pieces) {
      detail::visit_leaf<piece>(place.address(), offset, visit,
                                std::make_index_sequence<sizeof(field) / size>());
    } else {
      INTERLANE_DETAIL_UNROLL
      for (std::size_t at = 0; at < sizeof(field); at += size)
        visit(piece{offset + at, place.address() + at});
    }
  }
}

struct piece_loader {
  void* copy;

  template <class Piece>
  INTERLANE_DETAIL_INLINE void operator()(const Piece& piece) const {
    piece.put(copy, piece.load());
  }
};

/// Stores each piece of `after`, or with `Compares` those that differ from `before`.
template <bool Compares>
struct piece_storer {
  const void* before;
  const void* after;

  template <class Piece>
  INTERLANE_DETAIL_INLINE void operator()(const Piece& piece) const {
    if (!Compares || piece.in(before) != piece.in(after)) piece.store(piece.in(after));
  }
};

struct piece_checker {
  const void* before;
  const void* after;

  template <class Piece>
  INTERLANE_DETAIL_INLINE void operator()([[maybe_unused]] const Piece& piece) const {
    INTERLANE_DETAIL_ASSERT(piece.in(before) == piece.in(after) || piece.in(before) == piece.load(),
                            "a leaf was changed both in its copy and by another path");
  }
};

/// A record's value, and the bits that it had when it was loaded. `Alignment` is what `Place`'s
/// field has in its struct.
template <class T, std::size_t Alignment = alignof(T)>
struct struct_copy {
  value_room<T> now;
  value_room<T> before;

  template <class Place>
  INTERLANE_DETAIL_INLINE void load(const Place& place) {
    detail::visit_pieces<Alignment>(place, 0, piece_loader{now.bytes});
    remember();
  }

  INTERLANE_DETAIL_INLINE void remember() { __builtin_memcpy(before.bytes, now.bytes, sizeof(T)); }

  /// In a build with assertions, stops the program if a store would lose another change.
  template <class Place>
  INTERLANE_DETAIL_INLINE void check_unshared([[maybe_unused]] const Place& place) const {
#ifndef NDEBUG
    detail::visit_pieces<Alignment>(place, 0, piece_checker{before.bytes, now.bytes});
#endif
  }

  /// Stores the pieces whose bits changed, and no others.
  template <class Place>
  INTERLANE_DETAIL_INLINE void store_changes(const Place& place) const {
    check_unshared(place);
    detail::visit_pieces<Alignment>(place, 0, piece_storer<true>{before.bytes, now.bytes});
  }
};

}  // namespace interlane::detail
