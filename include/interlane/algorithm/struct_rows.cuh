#pragma once

// How a GPU thread loads and stores whole rows of its record.
//
// A *row* is bytes of one record that lie together: the whole struct in `aos`, a group in `columns`
// and `groups`, and otherwise a leaf. A row of one number coalesces as it is. Longer rows do not.
// The cache makes up for that when they are loaded, but storing them costs up to nine times as
// much, so a warp stores its rows together.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "interlane/algorithm/warp.cuh"
#include "interlane/device/cuda.hpp"
#include "interlane/view/struct_copy.hpp"
#include "interlane/view/zip.hpp"

namespace interlane::detail {

/// With fewer, a short kernel waits for its blocks to be started.
inline constexpr unsigned struct_threads = 256;

/// Whether every piece of a field is whole, aligned words.
template <class Field>
constexpr bool has_only_words() {
  if constexpr (array_field<Field>) {
    return has_only_words<element_of<Field>>();
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      return ((Fields::offset % 4 == 0 && has_only_words<typename Fields::type>()) && ...);
    }(fields_of<Field>{}) &&
           sizeof(Field) % 4 == 0;
  } else {
    return piece_size<Field> >= 4;
  }
}

/// A struct or a leaf, with the same bytes as in the copy.
template <class Field>
struct plain_row {
  static constexpr unsigned size = sizeof(Field);
  static constexpr unsigned alignment = alignof(Field);
  static constexpr bool only_words = alignment >= 4 && has_only_words<Field>();
  static constexpr bool is_number = leaves_of<Field>.count == 1 && size == alignment && size <= 8;

  std::size_t offset;  ///< In the copy.

  template <class Visit>
  __device__ __forceinline__ void pieces(std::byte* start, const Visit& visit) const {
    detail::visit_pieces<alignment>(struct_place<Field>{start}, offset, visit);
  }
};

/// A group of a layout without tiles.
template <class T, class Map, std::size_t Group, class Fields = fields_of<T>>
struct group_row;

template <class T, class Map, std::size_t Group, class... Fields>
struct group_row<T, Map, Group, field_list<Fields...>> {
  template <class Field>
  static constexpr bool has = Map::template group_of<Field::offset> == Group;

  static constexpr unsigned size = Map::template tile_stride<Group>;
  static constexpr unsigned alignment = Map::template alignment<Group>;
  static constexpr bool only_words =
      alignment >= 4 && ((!has<Fields> || has_only_words<typename Fields::type>()) && ...);
  static constexpr bool is_number = size == alignment && size <= 8;

  template <class Visit>
  __device__ __forceinline__ void pieces(std::byte* start, const Visit& visit) const {
    typename Map::bases bases{};
    bases.pointers[Group] = start;
    (pieces_of<Fields>(Map::place(bases, 0, 0), visit), ...);
  }

  template <class Field, class Place, class Visit>
  __device__ __forceinline__ static void pieces_of(const Place& place, const Visit& visit) {
    if constexpr (has<Field>)
      detail::visit_pieces<1>(place.template member<Field::offset>(), Field::offset, visit);
  }
};

template <class Visit>
struct leaf_rows {
  const Visit& visit;
  bool follow_each_other;

  template <class Place>
  __device__ __forceinline__ void whole_leaf(const Place& place, std::size_t offset) const {
    visit(plain_row<typename Place::type>{offset}, place.address(), follow_each_other);
  }
};

/// Calls `visit(row, address, follow_each_other)` for each row of record `i`. The last says whether
/// the rows of a warp's 32 records are one array.
template <class Operand, class Visit>
__device__ __forceinline__ void for_each_row(const Operand& all, std::size_t i,
                                             const Visit& visit) {
  using map = typename Operand::map;
  using value = typename Operand::value;
  if constexpr (std::is_same_v<typename Operand::layout, aos>) {
    visit(plain_row<value>{0}, all.place(i).address(), true);
  } else if constexpr (map::width == 1 && !std::is_same_v<typename Operand::layout, soa>) {
    [&]<std::size_t... Groups>(std::index_sequence<Groups...>) {
      (visit(group_row<value, map, Groups>(),
             all.bases.pointers[Groups] + (all.first + i) * group_row<value, map, Groups>::size,
             true),
       ...);
    }(std::make_index_sequence<map::group_count>());
  } else {
    const bool follow =
        map::width == 1 || (map::width % warp_lanes == 0 && all.first % warp_lanes == 0);
    detail::visit_pieces<1>(all.place(i), 0, leaf_rows<Visit>{visit, follow});
  }
}

/// Calls `visit(piece, at)` for each piece of the row at `address`, with its offset in the row.
/// That comes from a made-up address, so that the compiler knows it early enough to index
/// registers.
template <class Row, class Visit>
__device__ __forceinline__ void for_each_piece(const Row& row, std::byte* address,
                                               const Visit& visit) {
  constexpr std::uintptr_t origin = std::uintptr_t{1} << 32;
  row.pieces(reinterpret_cast<std::byte*>(origin), [&](auto piece) {
    const auto at = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(piece.address) - origin);
    piece.address = address + at;
    visit(piece, at);
  });
}

/// A row's bytes in registers, with a spare word for shifting them.
template <unsigned Size>
struct row_image {
  static constexpr unsigned count = (Size + 3) / 4;

  std::uint32_t words[count + 1] = {};

  __device__ __forceinline__ std::byte* bytes() { return reinterpret_cast<std::byte*>(words); }
};

template <unsigned Bytes>
struct __attribute__((may_alias, aligned(Bytes))) word_vector {
  std::uint32_t words[Bytes / 4];
};

template <class Row>
inline constexpr bool is_unrolled =
    Row::size <= (Row::only_words ? 4 : 1) * most_unrolled_leaves && !Row::is_number;

/// Such a row coalesces as one store.
template <class Row>
inline constexpr bool is_one_vector = Row::size == 4 || Row::size == 8 || Row::size == 16;

template <class Row>
struct alignas(Row::alignment) row_bytes {
  std::byte bytes[Row::size];
};

template <class Row>
__device__ __forceinline__ void copy_from_image(const Row& row, std::byte* image, void* copy) {
  row.pieces(image, [&](const auto& piece) {
    memcpy(static_cast<std::byte*>(copy) + piece.offset, piece.address, piece.size);
  });
}

/// A thread loads its own row, and the compiler drops the loads that the function does not use.
/// `is_inner` says that the bytes on both sides of the row belong to the same array.
template <class Row>
__device__ __forceinline__ void load_row(const Row& row, std::byte* address, bool is_inner,
                                         void* copy) {
  constexpr unsigned widest = alignment_at<Row::size, 16>;
  constexpr bool by_vectors = is_unrolled<Row> && widest >= 4 && !(Row::only_words && widest == 4);
  // Misaligned rows would otherwise go byte by byte.
  constexpr bool by_shifted_words = is_unrolled<Row> && widest < 4 && Row::size > 4;
  if constexpr (!by_vectors && !by_shifted_words) return row.pieces(address, piece_loader{copy});

  const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address));
  row_image<Row::size> image;
  if (by_vectors ? Row::alignment < widest && lead % widest != 0 : !is_inner) {
    for_each_piece(row, address, [&](const auto& piece, unsigned at) {
      const auto bits = piece.load();
      memcpy(image.bytes() + at, &bits, piece.size);
    });
  } else if constexpr (by_vectors) {
#pragma unroll
    for (unsigned at = 0; at < Row::size; at += widest) {
      const auto loaded = *reinterpret_cast<const word_vector<widest>*>(address + at);
      memcpy(image.bytes() + at, &loaded, widest);
    }
  } else if constexpr (by_shifted_words) {
    const auto* aligned = reinterpret_cast<const word_vector<4>*>(address - lead % 4);
    constexpr unsigned count = image.count;
#pragma unroll
    for (unsigned k = 0; k < count; ++k) image.words[k] = aligned[k].words[0];
    if (lead % 4 + Row::size > 4 * count) image.words[count] = aligned[count].words[0];
#pragma unroll
    for (unsigned k = 0; k < count; ++k)
      image.words[k] = __funnelshift_r(image.words[k], image.words[k + 1], 8 * lead);
  }
  copy_from_image(row, image.bytes(), copy);
}

/// For a function that uses most of a wide row. It coalesces if the whole warp calls it.
template <class Row>
__device__ __forceinline__ void load_row_together(const Row& row, std::byte* address, void* copy) {
  row_bytes<Row> whole = warp_load(reinterpret_cast<const row_bytes<Row>*>(address));
  copy_from_image(row, whole.bytes, copy);
}

/// Stores all of a row, with zeros in its padding. It coalesces if the whole warp calls it.
template <class Row>
__device__ __forceinline__ void store_whole_row(const Row& row, std::byte* address,
                                                const void* copy) {
  if constexpr (!is_unrolled<Row> || Row::size < 4) {
    row.pieces(address, piece_storer<false>{nullptr, copy});
  } else {
    row_bytes<Row> whole = {};
    row.pieces(whole.bytes, [&](const auto& piece) {
      memcpy(piece.address, static_cast<const std::byte*>(copy) + piece.offset, piece.size);
    });
    if constexpr (is_one_vector<Row>) {
      if (Row::alignment == Row::size ||
          reinterpret_cast<std::uintptr_t>(address) % Row::size == 0) {
        word_vector<Row::size> vector;
        memcpy(&vector, &whole, Row::size);
        *reinterpret_cast<word_vector<Row::size>*>(address) = vector;
        return;
      }
    }
    warp_store(reinterpret_cast<row_bytes<Row>*>(address), whole);
  }
}

}  // namespace interlane::detail
