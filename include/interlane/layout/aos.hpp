#pragma once

#include <cstddef>

#include "interlane/layout/layouts.hpp"
#include "interlane/record/traits.hpp"

namespace interlane::detail {

/// A field where the struct has it.
template <class Field>
struct struct_place {
  using type = Field;
  static constexpr bool aligns_leaves = false;

  std::byte* start;

  INTERLANE_DETAIL_INLINE std::byte* address() const { return start; }

  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    return struct_place<element_of<Field>>{start + k * sizeof(element_of<Field>)};
  }

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE auto member() const {
    return struct_place<field_type<Field, Offset>>{start + Offset};
  }
};

template <class T>
struct mapping<T, aos> {
  static constexpr std::size_t width = 1;
  static constexpr std::size_t group_count = 1;
  using bases = group_pointers<1>;

  template <class Next>
  INTERLANE_HOST_DEVICE static bases locate(Next&& next) {
    return {{next(sizeof(T), alignof(T))}};
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Visit>
  INTERLANE_HOST_DEVICE static void for_each_group(const bases& all, Visit&& visit) {
    visit(all.pointers[0], sizeof(T));
  }

  INTERLANE_DETAIL_INLINE static struct_place<T> place(const bases& all, std::size_t tile,
                                                       std::size_t /*lane*/) {
    // nvcc counts a product of bytes as an instruction, and then unrolls a loop over records less.
    return {reinterpret_cast<std::byte*>(reinterpret_cast<T*>(all.pointers[0]) + tile)};
  }

  INTERLANE_DETAIL_INLINE static bases bases_of(const struct_place<T>& at) { return {{at.start}}; }
  INTERLANE_DETAIL_INLINE static std::size_t index_of(const struct_place<T>& /*at*/) { return 0; }
};

/// A container reports that `T` is no record. It then acts as an array, so that no more errors
/// follow.
template <class T, class Layout>
struct mapping : mapping<T, aos> {
  static_assert(!record<T>,
                "interlane: this type is no layout; use aos, soa, columns, aosoa<k> or groups");
};

}  // namespace interlane::detail
