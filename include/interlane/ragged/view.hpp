#pragma once

// Packed records, as a kernel or a host loop reads them. A tile holds `lanes` records in sections
// of whole rows: first the fields of fixed size and the lists' lengths, then each list.

#include <cstddef>
#include <cstdint>

#include "interlane/base/device.hpp"
#include "interlane/ragged/list.hpp"
#include "interlane/ragged/traits.hpp"

namespace interlane {
namespace detail {

struct packed_parts {
  const std::byte* tiles = nullptr;
  /// The byte at which each section of each tile starts, and then the end of the last.
  const std::int64_t* sections = nullptr;
  /// A slot's index less the slot, and an index's slot less the index. They stay within a window,
  /// so 32 bits do for any number of records. Both are null if the order was kept.
  const std::int32_t* to_index = nullptr;
  const std::int32_t* to_slot = nullptr;
  std::size_t count = 0;
  std::uint32_t lanes = 32;
  std::uint32_t lane_bits = 5;
  std::uint32_t sections_per_tile = 1;
  std::uint32_t first_length_row = 0;
  std::uint32_t longest_list = 0;
  /// for_each() on a GPU starts the tiles whose lists take more bytes first. 0 if there are none.
  std::int64_t tall_tile_bytes = 0;
  device where = device::cpu;

  INTERLANE_HOST_DEVICE std::size_t tile_count() const { return (count + lanes - 1) >> lane_bits; }
  INTERLANE_HOST_DEVICE const std::int64_t* sections_of(std::size_t tile) const {
    return sections + tile * sections_per_tile;
  }
  INTERLANE_HOST_DEVICE std::size_t index_at(std::size_t slot) const {
    return to_index ? slot + to_index[slot] : slot;
  }
  INTERLANE_HOST_DEVICE std::size_t slot_of(std::size_t index) const {
    return to_slot ? index + to_slot[index] : index;
  }
};

/// For each member of `T`, its byte in the lane, or if it is a list the list's number.
template <class T>
struct member_places {
  std::uint32_t of[fields_of<T>::count];
};

/// Later lists share the words of these.
inline constexpr std::uint32_t followed_lists = 8;

/// The bytes of tiles from `skipped` on, in the packed array or in a copy.
struct tile_memory {
  const std::byte* data;
  std::int64_t skipped;
  progress_word progress = {};  ///< For the first list. Each further list's is a row on.
};

template <class Field>
struct packed_member {
  using type = const decltype(lane_value<Field>({}, 0));
};
template <list_member List>
struct packed_member<List> {
  using type = const packed_list<item_of<List>>;
};

/// What the macro's struct of named members is built from.
template <class T>
struct lane_access {
  template <std::size_t Offset>
  using member_reference = typename packed_member<field_type<T, Offset>>::type;

  template <std::size_t Offset>
  struct member_at {
    const lane_access& at;

    INTERLANE_DETAIL_INLINE auto refer() const {
      using field = field_type<T, Offset>;
      const std::uint32_t place = at.places.of[field_number<T, Offset>];
      const std::uint32_t lanes = at.parts.lanes;
      if constexpr (list_member<field>) {
        progress_word progress = at.memory.progress;
        progress.address += place % followed_lists * lanes * std::uint32_t{sizeof(packed_word)};
        return packed_list<item_of<field>>(
            {at.section(1 + place), lanes, 0, progress},
            at.section(0)[(at.parts.first_length_row + place) * lanes]);
      } else {
        return lane_value<field>({at.section(0), lanes, place}, 0);
      }
    }
  };

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE member_at<Offset> member() const {
    return {*this};
  }

  INTERLANE_DETAIL_INLINE const packed_word* section(std::uint32_t number) const {
    const std::byte* start = memory.data + (parts.sections_of(tile)[number] - memory.skipped);
    return reinterpret_cast<const packed_word*>(start) + lane;
  }

  const packed_parts& parts;
  const member_places<T>& places;
  tile_memory memory;
  std::size_t tile;
  std::size_t lane;
};

template <class T>
using packed_members = typename decltype(interlane_members(
    tag<T>(), static_cast<const lane_access<T>*>(nullptr)))::type;

struct packed_access;

}  // namespace detail

/// One packed record. Each list or array is a packed_list, and each other member a constant value.
/// With optimisation, only the members that are used are loaded.
template <class T>
class packed_reference : public detail::packed_members<T> {
 public:
  INTERLANE_DETAIL_INLINE explicit packed_reference(const detail::lane_access<T>& at)
      : detail::packed_members<T>(at),
        index_(at.parts.index_at((at.tile << at.parts.lane_bits) + at.lane)) {}

  /// The record's place before packing.
  INTERLANE_HOST_DEVICE std::size_t index() const noexcept { return index_; }

 private:
  std::size_t index_;
};

/// A member called `index` keeps its name. packed_view::index_at() then gives the place.
template <class T>
  requires requires(const detail::packed_members<T>& members) { members.index; }
class packed_reference<T> : public detail::packed_members<T> {
 public:
  INTERLANE_DETAIL_INLINE explicit packed_reference(const detail::lane_access<T>& at)
      : detail::packed_members<T>(at) {}
};

/// Packed records that someone else owns, on the host or the GPU. Kernels take it by value.
template <class T>
class packed_view {
 public:
  using reference = packed_reference<typename detail::packable<T>::type>;

  packed_view() = default;

  INTERLANE_HOST_DEVICE std::size_t size() const noexcept { return parts_.count; }
  INTERLANE_HOST_DEVICE bool empty() const noexcept { return parts_.count == 0; }
  INTERLANE_HOST_DEVICE std::size_t lanes() const noexcept { return parts_.lanes; }

  /// The record in lane `t % lanes()` of tile `t / lanes()`: the one for thread `t`.
  INTERLANE_DETAIL_INLINE reference slot(std::size_t t) const {
    return slot_in({parts_.tiles, 0}, t);
  }

  /// The record that was at `index` before packing. Neighbouring threads should not use this.
  INTERLANE_DETAIL_INLINE reference operator[](std::size_t index) const {
    return slot(slot_of(index));
  }

  INTERLANE_HOST_DEVICE std::size_t index_at(std::size_t t) const {
    INTERLANE_DETAIL_ASSERT(t < size(), "a slot of packed records is out of range");
    return parts_.index_at(t);
  }
  INTERLANE_HOST_DEVICE std::size_t slot_of(std::size_t index) const {
    INTERLANE_DETAIL_ASSERT(index < size(), "an index into packed records is out of range");
    return parts_.slot_of(index);
  }

 private:
  friend detail::packed_access;

  INTERLANE_DETAIL_INLINE reference slot_in(const detail::tile_memory& memory,
                                            std::size_t t) const {
    INTERLANE_DETAIL_ASSERT(t < size(), "a slot of packed records is out of range");
    return reference({parts_, places_, memory, t >> parts_.lane_bits, t & (parts_.lanes - 1)});
  }

  detail::packed_parts parts_;
  detail::member_places<T> places_{};
};

namespace detail {

struct packed_access {
  template <class View>
  INTERLANE_HOST_DEVICE static auto& parts(View& records) {
    return records.parts_;
  }
  template <class View>
  INTERLANE_HOST_DEVICE static auto& places(View& records) {
    return records.places_;
  }
  template <class T>
  INTERLANE_DETAIL_INLINE static auto slot_in(const packed_view<T>& records,
                                              const tile_memory& memory, std::size_t t) {
    return records.slot_in(memory, t);
  }
  template <class Packed>
  static auto& state(Packed& packed) {
    return packed.state_;
  }
};

}  // namespace detail
}  // namespace interlane
