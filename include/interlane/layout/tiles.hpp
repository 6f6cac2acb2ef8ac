#pragma once

// The layouts whose groups hold top-level fields as runs of lanes: columns, aosoa and groups.

#include <cstddef>
#include <utility>

#include "interlane/layout/layouts.hpp"
#include "interlane/record/traits.hpp"

namespace interlane::detail {

/// Where some runs end, if they start at or after `start`: at round_up(start + before, alignment) +
/// after. Any sequence of aligned runs reduces to this, since alignments are powers of two.
struct run_span {
  std::size_t before = 0;
  std::size_t alignment = 1;
  std::size_t after = 0;

  INTERLANE_DETAIL_INLINE constexpr std::size_t end(std::size_t start) const {
    return ((start + before + alignment - 1) & ~(alignment - 1)) + after;
  }

  constexpr run_span then(const run_span& next) const {
    if (next.alignment <= alignment) return {before, alignment, next.end(after)};
    return {before + round_up(after + next.before, alignment), next.alignment, next.after};
  }

  /// From one repetition's end to the next one's.
  INTERLANE_DETAIL_INLINE constexpr std::size_t period() const {
    return round_up(before + after, alignment);
  }
};

/// For a record, that of the members before `end`.
template <class Field, std::size_t Width>
constexpr run_span span_runs([[maybe_unused]] std::size_t end = no_offset) {
  if constexpr (array_field<Field>) {
    const run_span one = span_runs<element_of<Field>, Width>();
    return {one.before, one.alignment, one.after + (extent_of<Field> - 1) * one.period()};
  } else if constexpr (record<Field>) {
    return [end]<class... Fields>(field_list<Fields...>) {
      run_span total;
      for (const run_span& part :
           {(Fields::offset < end ? span_runs<typename Fields::type, Width>() : run_span())...}) {
        total = total.then(part);
      }
      return total;
    }(fields_of<Field>{});
  } else {
    return {0, alignof(Field), Width * sizeof(Field)};
  }
}

template <class Field, std::size_t Width, std::size_t End = no_offset>
inline constexpr run_span runs_of = span_runs<Field, Width>(End);

/// A record in a group of tiles.
template <std::size_t Width, std::size_t TileStride>
struct tiled_record {
  static constexpr std::size_t width = Width;

  std::byte* group;
  std::size_t tile;
  std::size_t index;  ///< In the group, and not in the tile.

  /// The layout formula without its remainder, which is an instruction shorter on a GPU.
  template <class Leaf>
  INTERLANE_DETAIL_INLINE std::byte* address(std::size_t run) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<Leaf*>(group) + index) +
           tile * (TileStride - Width * sizeof(Leaf)) + run;
  }
};

template <class Field, class Record>
struct tile_place {
  using type = Field;
  static constexpr bool aligns_leaves = true;

  Record owner;
  std::size_t start;  ///< Of a leaf's run. Other fields may still have to round it up.

  /// The place of a field whose runs follow offset `end`.
  INTERLANE_DETAIL_INLINE static tile_place after(const Record& owner, std::size_t end) {
    return {owner, leaf_field<Field> ? run_span{0, alignof(Field), 0}.end(end) : end};
  }

  INTERLANE_DETAIL_INLINE std::byte* address() const {
    return owner.template address<Field>(start);
  }

  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    using one = tile_place<element_of<Field>, Record>;
    constexpr run_span runs = runs_of<element_of<Field>, Record::width>;
    if constexpr (runs.before == 0) {
      return one{owner, runs.end(start) - runs.after + k * runs.period()};
    } else {
      return one{owner, k == 0 ? start : runs.end(start) + (k - 1) * runs.period()};
    }
  }

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE auto member() const {
    constexpr run_span earlier = runs_of<Field, Record::width, Offset>;
    return tile_place<field_type<Field, Offset>, Record>::after(owner, earlier.end(start));
  }
};

/// Each top-level field's group and place in a tile, and each group's tiles.
template <std::size_t Fields>
struct tile_table {
  std::size_t groups = 0;
  std::size_t group[Fields] = {};
  std::size_t follows[Fields] = {};  ///< Where the runs before the field end.
  std::size_t tile_stride[Fields] = {};
  std::size_t alignment[Fields] = {};
};

template <std::size_t Width, class... Fields>
constexpr auto arrange_fields(field_list<Fields...> /*each*/, const std::size_t* group_of_field) {
  constexpr run_span parts[] = {runs_of<typename Fields::type, Width>...};
  tile_table<sizeof...(Fields)> table;
  run_span totals[sizeof...(Fields)] = {};
  for (std::size_t i = 0; i < sizeof...(Fields); ++i) {
    const std::size_t group = table.group[i] = group_of_field[i];
    if (group >= table.groups) table.groups = group + 1;
    table.follows[i] = totals[group].end(0);
    totals[group] = totals[group].then(parts[i]);
    table.alignment[group] = totals[group].alignment;
    table.tile_stride[group] = round_up(totals[group].end(0), totals[group].alignment);
  }
  return table;
}

template <class T>
constexpr auto arrange_layout(columns /*layout*/) {
  std::size_t group_of_field[fields_of<T>::count] = {};
  for (std::size_t i = 0; i < fields_of<T>::count; ++i) group_of_field[i] = i;
  return arrange_fields<1>(fields_of<T>{}, group_of_field);
}

template <class T, auto... Members>
constexpr std::size_t count_listings(group<Members...> /*listed*/, std::size_t field) {
  static_assert(sizeof...(Members) > 0, "interlane: a group needs at least one member");
  return (0 + ... + (field_number<T, offset_of<T, Members>> == field ? 1 : 0));
}

template <class T, class... Groups>
constexpr bool lists_each_field_at_most_once() {
  for (std::size_t i = 0; i < fields_of<T>::count; ++i) {
    if ((0 + ... + count_listings<T>(Groups(), i)) > 1) return false;
  }
  return true;
}

template <class T, std::size_t Width, class... Groups>
constexpr auto arrange_layout(tiled_groups<Width, Groups...> /*layout*/) {
  static_assert(Width >= 1 && Width <= std::size_t{1} << 30,
                "interlane: the tile width must be from 1 to 2^30");
  constexpr bool valid = lists_each_field_at_most_once<T, Groups...>();
  static_assert(valid, "interlane: the layout lists a member twice");
  std::size_t group_of_field[fields_of<T>::count] = {};
  for (std::size_t i = 0; valid && i < fields_of<T>::count; ++i) {
    const std::size_t listings[] = {count_listings<T>(Groups(), i)..., 1};
    while (listings[group_of_field[i]] == 0) ++group_of_field[i];
  }
  return arrange_fields<Width>(fields_of<T>{}, group_of_field);
}

template <class T, class Layout>
inline constexpr auto table_of = arrange_layout<T>(Layout());

template <class T, class Layout, std::size_t Width>
struct tile_mapping {
  static constexpr std::size_t width = Width;
  static constexpr std::size_t group_count = table_of<T, Layout>.groups;
  using bases = group_pointers<group_count>;

  template <std::size_t Offset>
  static constexpr std::size_t group_of = table_of<T, Layout>.group[field_number<T, Offset>];
  template <std::size_t Offset>
  static constexpr std::size_t follows = table_of<T, Layout>.follows[field_number<T, Offset>];
  template <std::size_t Group>
  static constexpr std::size_t tile_stride = table_of<T, Layout>.tile_stride[Group];
  template <std::size_t Group>
  static constexpr std::size_t alignment = table_of<T, Layout>.alignment[Group];

  static constexpr auto table() { return table_of<T, Layout>; }

  struct record_place {
    using type = T;
    static constexpr bool aligns_leaves = true;

    bases all;
    std::size_t tile;
    std::size_t lane;

    template <std::size_t Offset>
    INTERLANE_DETAIL_INLINE auto member() const {
      constexpr std::size_t group = group_of<Offset>;
      using place = tile_place<field_type<T, Offset>, tiled_record<Width, tile_stride<group>>>;
      // Without lanes, a pointer to the record lets GCC keep one induction variable.
      if constexpr (Width == 1) {
        return place::after({all.pointers[group] + tile * tile_stride<group>, 0, 0},
                            follows<Offset>);
      } else {
        return place::after({all.pointers[group], tile, tile * Width + lane}, follows<Offset>);
      }
    }
  };

  template <class Next>
  INTERLANE_HOST_DEVICE static bases locate(Next&& next) {
    return locate(next, std::make_index_sequence<group_count>());
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Visit>
  INTERLANE_HOST_DEVICE static void for_each_group(const bases& all, Visit&& visit) {
    for_each_group(all, visit, std::make_index_sequence<group_count>());
  }

  INTERLANE_DETAIL_INLINE static record_place place(const bases& all, std::size_t tile,
                                                    std::size_t lane) {
    return {all, tile, lane};
  }

  INTERLANE_DETAIL_INLINE static bases bases_of(const record_place& at) { return at.all; }
  INTERLANE_DETAIL_INLINE static std::size_t index_of(const record_place& at) {
    return at.tile * Width + at.lane;
  }

 private:
  template <class Next, std::size_t... Groups>
  INTERLANE_HOST_DEVICE static bases locate(Next& next, std::index_sequence<Groups...> /*each*/) {
    return {{next(tile_stride<Groups>, alignment<Groups>)...}};
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Visit, std::size_t... Groups>
  INTERLANE_HOST_DEVICE static void for_each_group(const bases& all, Visit& visit,
                                                   std::index_sequence<Groups...> /*each*/) {
    [[maybe_unused]] const int in_order[] = {
        (visit(all.pointers[Groups], tile_stride<Groups>), 0)...};
  }
};

template <record T>
struct mapping<T, columns> : tile_mapping<T, columns, 1> {};

template <record T, std::size_t Width>
struct mapping<T, aosoa<Width>> : tile_mapping<T, tiled_groups<Width>, Width> {};

template <record T, std::size_t Width, class... Groups>
struct mapping<T, tiled_groups<Width, Groups...>>
    : tile_mapping<T, tiled_groups<Width, Groups...>, Width> {};

}  // namespace interlane::detail
