#pragma once

// All groups of a layout for a count that is known at compile time. They follow each other with no
// stagger, since shared memory is scarce, and every offset is a constant.

#include <cstddef>
#include <utility>

#include "interlane/layout/block.hpp"

namespace interlane::detail {

/// Where each of a mapping's `bases` points in the block.
template <std::size_t Pointers, std::size_t Pitches = 0>
struct fixed_offsets {
  std::size_t starts[Pointers] = {};
  std::ptrdiff_t pitches[Pitches + 1] = {};
  column_slots filled = {};
  std::size_t end = 0;
  std::size_t alignment = 1;  ///< One for all groups, which keeps an array's columns evenly apart.

  constexpr void add_group(std::size_t bytes) {
    starts[filled.pointers++] = end;
    end += round_up(bytes, alignment);
  }

  template <class Field>
  constexpr void add_columns(std::size_t count) {
    if constexpr (pitched_array<Field>) {
      const std::size_t slot = filled.pitches++;
      const std::size_t start = end;
      add_columns<element_of<Field>>(count);
      pitches[slot] = static_cast<std::ptrdiff_t>(end - start);
      end = start + extent_of<Field> * (end - start);
    } else if constexpr (array_field<Field>) {
      for (std::size_t k = 0; k < extent_of<Field>; ++k) add_columns<element_of<Field>>(count);
    } else if constexpr (record<Field>) {
      add_members(count, fields_of<Field>{});
    } else {
      add_group(count * sizeof(Field));
    }
  }

  template <class... Fields>
  constexpr void add_members(std::size_t count, field_list<Fields...> /*each*/) {
    [[maybe_unused]] const int in_order[] = {(add_columns<typename Fields::type>(count), 0)...};
  }
};

template <class T, class Layout>
constexpr auto arrange_fixed(std::size_t count) {
  using map = mapping<T, Layout>;
  constexpr std::size_t alignment = block_layout<T, Layout>::leaf_alignment;
  if constexpr (!record<T> || std::is_same_v<Layout, aos>) {
    fixed_offsets<1> all{.alignment = alignof(T)};
    all.add_group(count * sizeof(T));
    return all;
  } else if constexpr (std::is_same_v<Layout, soa>) {
    fixed_offsets<slots_of<T>.pointers, slots_of<T>.pitches> all{.alignment = alignment};
    all.template add_columns<T>(count);
    return all;
  } else {
    fixed_offsets<map::group_count> all{.alignment = alignment};
    for (std::size_t group = 0; group < map::group_count; ++group)
      all.add_group(divide_up(count, map::width) * map::table().tile_stride[group]);
    return all;
  }
}

template <class T, class Layout, std::size_t Count>
class fixed_block {
  using bases = typename mapping<T, Layout>::bases;
  static constexpr auto offsets = arrange_fixed<T, Layout>(Count);
  static constexpr std::size_t pointer_count = offsets.filled.pointers;
  static constexpr std::size_t pitch_count = offsets.filled.pitches;

  // Device code can read a scalar constant, but no array.
  template <std::size_t Slot>
  static constexpr std::size_t start = offsets.starts[Slot];
  template <std::size_t Slot>
  static constexpr std::ptrdiff_t pitch = offsets.pitches[Slot];

  template <std::size_t... Pointers, std::size_t... Pitches>
  INTERLANE_DETAIL_INLINE static bases locate(std::byte* block,
                                              std::index_sequence<Pointers...> /*each*/,
                                              std::index_sequence<Pitches...> /*each*/) {
    if constexpr (sizeof...(Pitches) > 0) {
      return {{block + start<Pointers>...}, {{pitch<Pitches>...}}};
    } else if constexpr (requires(bases all) { all.pitches; }) {
      return {{block + start<Pointers>...}, {}};
    } else {
      return {{block + start<Pointers>...}};
    }
  }

 public:
  static constexpr std::size_t size_bytes = offsets.end;
  static constexpr std::size_t alignment = offsets.alignment;

  INTERLANE_DETAIL_INLINE static bases locate(std::byte* block) {
    return locate(block, std::make_index_sequence<pointer_count>(),
                  std::make_index_sequence<pitch_count>());
  }
};

}  // namespace interlane::detail
