#pragma once

// The layouts as types. docs/layouts.md draws them.

#include <cstddef>

#include "interlane/layout/formula.hpp"

namespace interlane {

/// One whole record after another: byte for byte a `T[]`.
struct aos {};

/// An array for each leaf.
struct soa {};

/// An array for each top-level field.
struct columns {};

/// Tiles of `Width` records, `soa` inside each.
template <std::size_t Width = detail::default_width>
struct aosoa {};

/// Top-level fields that are stored together, as in `group<&P::x, &P::y>`.
template <auto... Members>
struct group {};

/// The listed groups and one for the remaining fields, each in tiles of `Width` records.
template <std::size_t Width, class... Groups>
struct tiled_groups {};

/// The listed groups and one for the remaining fields, each an array of small structs.
template <class... Groups>
using groups = tiled_groups<1, Groups...>;

namespace detail {

/// Addresses in one layout. Each specialisation has:
///
///   width                         the records in a tile
///   group_count
///   bases                         where the groups start, as `pointers` and other members
///   locate(next)                  makes them from `next(tile_stride, alignment)` for each group
///   for_each_group(bases, visit)  calls `visit(start, tile_stride)` likewise
///   place(bases, tile, lane)      a record's place
///   bases_of(place)               with index_of(place), what leads to that place again
///
/// A place has a `type`, and as that is a leaf, an array or a record it gives `address()`,
/// `element(k)` or `member<Offset>()`.
template <class T, class Layout>
struct mapping;

template <std::size_t Groups>
struct group_pointers {
  std::byte* pointers[Groups];
};

}  // namespace detail
}  // namespace interlane
