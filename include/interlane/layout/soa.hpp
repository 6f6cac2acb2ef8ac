#pragma once

// A pointer for each column. A place copies those of its field, so no reference points into a view.
// A GPU would need local memory to index many pointers at run time, so a long array keeps only its
// first element's, and a pitch.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "interlane/base/checks.hpp"
#include "interlane/layout/layouts.hpp"
#include "interlane/record/traits.hpp"

namespace interlane::detail {

inline constexpr std::size_t most_free_array_columns = 8;

template <class Field>
concept pitched_array = array_field<Field> && (leaves_of<Field>.count > most_free_array_columns);

struct column_slots {
  std::size_t pointers = 0;
  std::size_t pitches = 0;
};

/// For a record, those of the members before `end`.
template <class Field>
constexpr column_slots count_slots([[maybe_unused]] std::size_t end = no_offset) {
  if constexpr (pitched_array<Field>) {
    const column_slots one = count_slots<element_of<Field>>();
    return {one.pointers, one.pitches + 1};
  } else if constexpr (record<Field>) {
    return [end]<class... Fields>(field_list<Fields...>) {
      column_slots total;
      for (const column_slots& part :
           {(Fields::offset < end ? count_slots<typename Fields::type>() : column_slots())...}) {
        total = {total.pointers + part.pointers, total.pitches + part.pitches};
      }
      return total;
    }(fields_of<Field>{});
  } else {
    return {leaves_of<Field>.count, 0};
  }
}

template <class Field>
inline constexpr column_slots slots_of = count_slots<Field>();

template <class T, std::size_t Offset>
inline constexpr column_slots slots_before = count_slots<T>(Offset);

template <std::size_t Count>
struct pitch_list {
  std::ptrdiff_t at[Count];
};

template <>
struct pitch_list<0> {};

template <class Field>
struct column_bases {
  static constexpr std::size_t pointer_count = slots_of<Field>.pointers;
  static constexpr std::size_t pitch_count = slots_of<Field>.pitches;

  std::byte* pointers[pointer_count];
  // With [[no_unique_address]], nvcc 13.0 gives this struct another size on the device.
  pitch_list<pitch_count> pitches;

  /// Those of a part of the field, which start at these slots.
  template <class Part, std::size_t Pointer, std::size_t Pitch>
  INTERLANE_DETAIL_INLINE column_bases<Part> part(std::ptrdiff_t shift = 0) const {
    return take<Part, Pointer, Pitch>(shift,
                                      std::make_index_sequence<column_bases<Part>::pointer_count>(),
                                      std::make_index_sequence<column_bases<Part>::pitch_count>());
  }

  template <class Part, std::size_t Pointer, std::size_t Pitch, std::size_t... Pointers,
            std::size_t... Pitches>
  INTERLANE_DETAIL_INLINE column_bases<Part> take(std::ptrdiff_t shift,
                                                  std::index_sequence<Pointers...> /*each*/,
                                                  std::index_sequence<Pitches...> /*each*/) const {
    if constexpr (sizeof...(Pitches) == 0) {
      return {{pointers[Pointer + Pointers] + shift...}, {}};
    } else {
      return {{pointers[Pointer + Pointers] + shift...}, {{pitches.at[Pitch + Pitches]...}}};
    }
  }

  template <std::size_t First = 0>
  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    using one = element_of<Field>;
    if constexpr (pitched_array<Field>) {
      return part<one, 0, 1>(static_cast<std::ptrdiff_t>(k) * pitches.at[0]);
    } else {
      // A chain of choices stays in registers, where an index into the pointers would not.
      if constexpr (First + 1 < extent_of<Field>) {
        if (k != First) return element<First + 1>(k);
      }
      return part<one, First * column_bases<one>::pointer_count, 0>();
    }
  }

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE auto member() const {
    return part<field_type<Field, Offset>, slots_before<Field, Offset>.pointers,
                slots_before<Field, Offset>.pitches>();
  }
};

template <class Field>
struct column_place {
  using type = Field;
  static constexpr bool aligns_leaves = true;

  column_bases<Field> columns;
  std::size_t index;

  INTERLANE_DETAIL_INLINE std::byte* address() const {
    return columns.pointers[0] + index * sizeof(Field);
  }

  INTERLANE_DETAIL_INLINE auto element(std::size_t k) const {
    return column_place<element_of<Field>>{columns.element(k), index};
  }

  template <std::size_t Offset>
  INTERLANE_DETAIL_INLINE auto member() const {
    return column_place<field_type<Field, Offset>>{columns.template member<Offset>(), index};
  }
};

template <class T>
struct mapping<T, soa> {
  static constexpr std::size_t width = 1;
  static constexpr std::size_t group_count = leaves_of<T>.count;
  using bases = column_bases<T>;

  template <class Next>
  INTERLANE_HOST_DEVICE static bases locate(Next&& next) {
    return locate_field<T>(next);
  }

  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Field, class Visit>
  INTERLANE_HOST_DEVICE static void for_each_group(const column_bases<Field>& all, Visit&& visit) {
    if constexpr (array_field<Field>) {
      for (std::size_t k = 0; k < extent_of<Field>; ++k) for_each_group(all.element(k), visit);
    } else if constexpr (record<Field>) {
      visit_members(all, visit, fields_of<Field>{});
    } else {
      visit(all.pointers[0], sizeof(Field));
    }
  }

  INTERLANE_DETAIL_INLINE static column_place<T> place(const bases& all, std::size_t tile,
                                                       std::size_t /*lane*/) {
    return {all, tile};
  }

  INTERLANE_DETAIL_INLINE static bases bases_of(const column_place<T>& at) { return at.columns; }
  INTERLANE_DETAIL_INLINE static std::size_t index_of(const column_place<T>& at) {
    return at.index;
  }

 private:
  INTERLANE_DETAIL_CALLS_USER_CODE
  template <class Field, class Visit, class... Fields>
  INTERLANE_HOST_DEVICE static void visit_members(const column_bases<Field>& all, Visit& visit,
                                                  field_list<Fields...> /*each*/) {
    [[maybe_unused]] const int in_order[] = {
        (for_each_group(all.template member<Fields::offset>(), visit), 0)...};
  }

  template <class Field, class Part>
  INTERLANE_HOST_DEVICE static void put(column_bases<Field>& all, column_slots& at,
                                        const column_bases<Part>& part) {
    for (std::byte* pointer : part.pointers) all.pointers[at.pointers++] = pointer;
    if constexpr (column_bases<Part>::pitch_count > 0) {
      for (const std::ptrdiff_t pitch : part.pitches.at) all.pitches.at[at.pitches++] = pitch;
    }
  }

  template <class Field, class Next, class... Fields>
  INTERLANE_HOST_DEVICE static void locate_members(column_bases<Field>& all, Next& next,
                                                   field_list<Fields...> /*each*/) {
    column_slots at;
    [[maybe_unused]] const int in_order[] = {
        (put(all, at, locate_field<typename Fields::type>(next)), 0)...};
  }

  template <class Field, class Next>
  INTERLANE_HOST_DEVICE static void locate_pitched(column_bases<Field>& all, Next& next) {
    column_slots at{0, 1};
    put(all, at, locate_field<element_of<Field>>(next));
    for (std::size_t k = 1; k < extent_of<Field>; ++k) {
      const auto found = locate_field<element_of<Field>>(next);
      if (k == 1) {
        all.pitches.at[0] =
            static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(found.pointers[0]) -
                                        reinterpret_cast<std::uintptr_t>(all.pointers[0]));
      }
      const auto expected = all.element(k);
      bool even = true;
      for (std::size_t i = 0; i < found.pointer_count; ++i)
        even &= found.pointers[i] == expected.pointers[i];
      if constexpr (column_bases<Field>::pitch_count > 1) {
        for (std::size_t i = 0; i < found.pitch_count; ++i)
          even &= found.pitches.at[i] == expected.pitches.at[i];
      }
      require(even,
              "the columns of an array of more than 8 leaves must be equally far apart; "
              "a dynamic_view takes any pointers");
    }
  }

  template <class Field, class Next>
  INTERLANE_HOST_DEVICE static column_bases<Field> locate_field(Next& next) {
    column_bases<Field> all{};
    if constexpr (pitched_array<Field>) {
      locate_pitched(all, next);
    } else if constexpr (array_field<Field>) {
      column_slots at;
      for (std::size_t k = 0; k < extent_of<Field>; ++k)
        put(all, at, locate_field<element_of<Field>>(next));
    } else if constexpr (record<Field>) {
      locate_members(all, next, fields_of<Field>{});
    } else {
      all.pointers[0] = next(sizeof(Field), alignof(Field));
    }
    return all;
  }
};

}  // namespace interlane::detail
