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

/// The threads in a block. With smaller blocks, a light kernel is limited by the rate at which the
/// GPU starts them.
inline constexpr unsigned struct_threads = 256;

/// The sizes and offsets of a field's pieces, joined by `|`. Its lowest bit divides them all.
template <class Field>
constexpr std::size_t piece_boundaries() {
  if constexpr (array_field<Field>) {
    return piece_boundaries<element_of<Field>>();
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      return (sizeof(Field) | ... | (Fields::offset | piece_boundaries<typename Fields::type>()));
    }(fields_of<Field>{});
  } else {
    return piece_size<Field>;
  }
}

/// A struct or a leaf, with the same bytes as in the copy.
template <class Field>
struct plain_row {
  static constexpr unsigned size = sizeof(Field);
  static constexpr unsigned alignment = alignof(Field);
  /// Every piece starts and ends at a multiple of this: 1, 2 or 4 bytes.
  static constexpr unsigned grain = alignment_at<4 | alignment, piece_boundaries<Field>()>;
  static constexpr bool is_number = leaves_of<Field>.count == 1 && leaves_of<Field>.bytes == size &&
                                    size == alignment && size <= 8;

  static constexpr std::size_t group = 0;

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
  static constexpr unsigned grain =
      alignment_at<4 | alignment,
                   ((has<Fields> ? piece_boundaries<typename Fields::type>() : 0) | ...)>;
  static constexpr bool is_number = size == alignment && size <= 8;
  static constexpr std::size_t group = Group;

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

/// The rows of `Run` neighbouring records as one. Their copies are `Stride` bytes apart.
template <class Row, unsigned Run, std::size_t Stride>
struct run_row {
  static constexpr unsigned size = Row::size * Run;
  static constexpr unsigned alignment = alignment_at<size, 16>;
  static constexpr unsigned grain = Row::grain;
  static constexpr bool is_number = false;
  static constexpr std::size_t group = Row::group;

  template <unsigned J = 0, class Visit>
  __device__ __forceinline__ void pieces(std::byte* start, const Visit& visit) const {
    Row().pieces(start + J * Row::size, [&](auto piece) {
      piece.offset += J * Stride;
      visit(piece);
    });
    if constexpr (J + 1 < Run) pieces<J + 1>(start, visit);
  }
};

template <class Visit>
struct leaf_rows {
  const Visit& visit;

  template <class Place>
  __device__ __forceinline__ void whole_leaf(const Place& place, std::size_t offset) const {
    visit(plain_row<typename Place::type>{offset}, place.address());
  }
};

/// Record `base + skip`. With a constant `skip` kept apart, a thread's records in tiles share the
/// arithmetic of one address.
struct record_index {
  std::size_t base;
  unsigned skip = 0;

  __device__ __forceinline__ std::size_t whole() const { return base + skip; }
};

/// Calls `visit(row, address)` for each row of a record.
template <class Operand, class Visit>
__device__ __forceinline__ void for_each_row(const Operand& all, record_index i,
                                             const Visit& visit) {
  using map = typename Operand::map;
  using value = typename Operand::value;
  if constexpr (std::is_same_v<typename Operand::layout, aos>) {
    visit(plain_row<value>{0}, all.place(i.whole()).address());
  } else if constexpr (std::is_same_v<typename Operand::layout, soa>) {
    detail::visit_pieces<1>(all.place(i.whole()), 0, leaf_rows<Visit>{visit});
  } else {
    [&]<std::size_t... Groups>(std::index_sequence<Groups...>) {
      if constexpr (map::width == 1) {
        (visit(group_row<value, map, Groups>(),
               all.bases.pointers[Groups] +
                   (all.first + i.whole()) * map::template tile_stride<Groups>),
         ...);
      } else {
        const std::size_t tiles = i.skip / map::width;
        Operand moved = all;
        ((moved.bases.pointers[Groups] += tiles * map::template tile_stride<Groups>), ...);
        detail::visit_pieces<1>(moved.place(i.base + i.skip % map::width), 0,
                                leaf_rows<Visit>{visit});
      }
    }(std::make_index_sequence<map::group_count>());
  }
}

/// Calls `visit(piece, at)` for each piece of the row at `address`, with its offset in the row.
/// The pieces are located from a constant address, so that `at` is a constant early in the
/// compilation. Otherwise an array that it indexes would go to local memory.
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

/// A row's bytes in registers, with a spare word for shifting them. Pieces go in and out by shifts:
/// a misaligned float that was copied as bytes would send the whole image to local memory.
template <unsigned Size>
struct row_image {
  static constexpr unsigned count = (Size + 3) / 4;

  std::uint32_t words[count + 1] = {};

  template <class Bits>
  __device__ __forceinline__ Bits get(unsigned at) const {
    if constexpr (sizeof(Bits) == 8) {
      return get<std::uint32_t>(at) | Bits{get<std::uint32_t>(at + 4)} << 32;
    } else {
      const unsigned shift = at % 4 * 8;
      std::uint32_t bits = words[at / 4] >> shift;
      if (at % 4 + sizeof(Bits) > 4) bits |= words[at / 4 + 1] << (32 - shift);
      return static_cast<Bits>(bits);
    }
  }

  /// These bytes must still be zero.
  template <class Bits>
  __device__ __forceinline__ void put(unsigned at, Bits bits) {
    if constexpr (sizeof(Bits) == 8) {
      put(at, static_cast<std::uint32_t>(bits));
      put(at + 4, static_cast<std::uint32_t>(bits >> 32));
    } else {
      const unsigned shift = at % 4 * 8;
      words[at / 4] |= std::uint32_t{bits} << shift;
      if (at % 4 + sizeof(Bits) > 4) words[at / 4 + 1] |= std::uint32_t{bits} >> (32 - shift);
    }
  }
};

/// The padding is zero.
template <class Row>
__device__ __forceinline__ row_image<Row::size> image_of(const Row& row, const void* copy) {
  row_image<Row::size> image;
  for_each_piece(row, nullptr,
                 [&](const auto& piece, unsigned at) { image.put(at, piece.in(copy)); });
  return image;
}

/// How many bytes into an aligned word a row starts.
template <class Row>
__device__ __forceinline__ unsigned lead_of(const std::byte* address) {
  return Row::alignment >= 4 ? 0 : reinterpret_cast<std::uintptr_t>(address) % 4;
}

/// Shifts the words as one long number, towards higher addresses.
template <unsigned Count>
__device__ __forceinline__ void shift_up(std::uint32_t (&words)[Count], unsigned bits) {
#pragma unroll
  for (unsigned k = Count - 1; k > 0; --k) words[k] = __funnelshift_l(words[k - 1], words[k], bits);
  words[0] <<= bits;
}

template <unsigned Bytes>
struct __attribute__((may_alias, aligned(Bytes))) word_vector {
  std::uint32_t words[Bytes / 4];
};

template <unsigned Bytes>
__device__ __forceinline__ void store_vector(std::byte* to, const std::uint32_t* words) {
  word_vector<Bytes> vector;
#pragma unroll
  for (unsigned k = 0; k < Bytes / 4; ++k) vector.words[k] = words[k];
  *reinterpret_cast<word_vector<Bytes>*>(to) = vector;
}

/// Other rows move piece by piece, in each thread.
template <class Row>
inline constexpr bool is_unrolled =
    Row::size <= Row::grain * most_unrolled_leaves && !Row::is_number;

/// Such a row coalesces as one store.
template <class Row>
inline constexpr bool is_one_vector = Row::size == 4 || Row::size == 8 || Row::size == 16;

template <class Row>
struct alignas(Row::alignment) row_bytes {
  std::byte bytes[Row::size];
};

/// A thread loads its own row, and the compiler drops the loads that the function does not use.
/// `is_inner` says that the bytes on both sides of the row belong to the same array.
template <class Row>
__device__ __forceinline__ void load_row(const Row& row, std::byte* address, bool is_inner,
                                         void* copy) {
  constexpr unsigned widest = alignment_at<Row::size, 16>;
  constexpr bool by_vectors = is_unrolled<Row> && widest >= 4 && !(Row::grain == 4 && widest == 4);
  // Misaligned rows would otherwise go byte by byte.
  constexpr bool by_shifted_words = is_unrolled<Row> && widest < 4 && Row::size > 4;
  if constexpr (!by_vectors && !by_shifted_words) return row.pieces(address, piece_loader{copy});

  const auto lead = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address));
  row_image<Row::size> image;
  if (by_vectors ? Row::alignment < widest && lead % widest != 0 : !is_inner) {
    for_each_piece(row, address,
                   [&](const auto& piece, unsigned at) { image.put(at, piece.load()); });
  } else if constexpr (by_vectors) {
#pragma unroll
    for (unsigned at = 0; at < Row::size; at += widest) {
      const auto loaded = *reinterpret_cast<const word_vector<widest>*>(address + at);
      memcpy(image.words + at / 4, &loaded, widest);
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
  for_each_piece(row, nullptr, [&]<class Piece>(const Piece& piece, unsigned at) {
    piece.put(copy, image.template get<typename Piece::bits>(at));
  });
}

/// Stores all of a row, and may put zeros in its padding. It coalesces if the whole warp calls it.
template <class Row>
__device__ __forceinline__ void store_whole_row(const Row& row, std::byte* address,
                                                const void* copy) {
  if constexpr (is_unrolled<Row> && Row::size >= 4) {
    auto image = image_of(row, copy);
    if constexpr (is_one_vector<Row>) {
      if (Row::alignment == Row::size || reinterpret_cast<std::uintptr_t>(address) % Row::size == 0)
        return store_vector<Row::size>(address, image.words);
    }
    if constexpr (Row::size > 4) {
      const warp_records warp(reinterpret_cast<row_bytes<Row>*>(address));
      if (warp.is_whole()) return warp.store_words(image.words);
    }
  }
  row.pieces(address, piece_storer<false>{nullptr, copy});
}

}  // namespace interlane::detail
