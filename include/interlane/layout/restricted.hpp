#pragma once

// The layout of a restricted_view: another layout's places, marked so that references read them
// through the read-only cache.

#include <cstddef>

#include "interlane/layout/aos.hpp"

namespace interlane::detail {

/// It derives from the layout, so that overloads for that one take it too.
template <class Layout>
struct restricted : Layout {};

template <class Place>
struct restricted_place : Place {
  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    const Place& plain = *this;
    return restricted_place<decltype(plain.element(k))>{plain.element(k)};
  }

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE auto member() const {
    const Place& plain = *this;
    using inner = decltype(plain.template member<Offset>());
    return restricted_place<inner>{plain.template member<Offset>()};
  }
};

template <class Place>
inline constexpr bool is_restricted = false;
template <class Place>
inline constexpr bool is_restricted<restricted_place<Place>> = true;

template <class T, class Layout>
struct mapping<T, restricted<Layout>> : mapping<T, Layout> {
  using plain = mapping<T, Layout>;

  INTERLANE_DETAIL_INLINE static auto place(const typename plain::bases& all, std::size_t tile,
                                            std::size_t lane) {
    return restricted_place<decltype(plain::place(all, tile, lane))>{plain::place(all, tile, lane)};
  }
};

}  // namespace interlane::detail
