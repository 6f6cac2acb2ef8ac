#pragma once

// What the type of an operand says of its leaves and rows (struct_rows.cuh). A kernel's form
// (struct_threads.cuh) follows from it.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interlane/algorithm/struct_staging.cuh"

namespace interlane::detail {

struct leaf_sizes {
  std::size_t least;
  /// The largest, where a leaf that is not aligned to its size counts as larger than any number.
  std::size_t most;
};

template <class Field>
constexpr leaf_sizes sizes_of_leaves() {
  if constexpr (array_field<Field>) {
    return sizes_of_leaves<element_of<Field>>();
  } else if constexpr (record<Field>) {
    return []<class... Fields>(field_list<Fields...>) {
      leaf_sizes all{sizeof(Field), 0};
      for (const leaf_sizes& each : {sizes_of_leaves<typename Fields::type>()...})
        all = {each.least < all.least ? each.least : all.least,
               each.most > all.most ? each.most : all.most};
      return all;
    }(fields_of<Field>{});
  } else {
    return {sizeof(Field), sizeof(Field) == alignof(Field) ? sizeof(Field) : SIZE_MAX};
  }
}

template <class Operand>
inline constexpr bool is_in_aos = std::is_same_v<typename Operand::layout, aos>;

/// Whether each group is an array of rows.
template <class Operand>
inline constexpr bool has_whole_groups =
    Operand::map::width == 1 && !std::is_same_v<typename Operand::layout, soa>;

/// For such rows the cache serves a thread's own loads at the memory's speed.
inline constexpr std::size_t most_direct_row_bytes = 64;

template <class Row>
inline constexpr bool is_wide_row = is_unrolled<Row> && (Row::size > most_direct_row_bytes);

/// Alone, such a row takes more instructions to store than the memory leaves time for.
template <class Row>
inline constexpr bool is_short_row = !Row::is_number && Row::size % 4 != 0 && Row::size < 15;

/// The longest run for numbers of a size. With 4 or 8 bytes it is short: a run that changes only in
/// part is stored record by record, and each of those stores touches every sector.
constexpr unsigned run_of_numbers(std::size_t size) { return size <= 2 ? 4 : 2; }

/// Of the rows of a record. It is empty without whole groups.
struct row_survey {
  std::size_t count = 0;
  std::size_t wide_bytes = 0;
  std::size_t staged_bytes = 0;  ///< A warp's shared memory for the wide rows.
  std::size_t short_bytes = 0;
  std::size_t longest_short = 0;
  unsigned longest_run = 4;

  template <class Row>
  constexpr void add() {
    ++count;
    unsigned run = Row::is_number ? run_of_numbers(Row::size) : 1;
    if constexpr (is_wide_row<Row>) {
      wide_bytes += Row::size;
      staged_bytes += staging_bytes(Row::size);
    } else if constexpr (is_short_row<Row>) {
      short_bytes += Row::size;
      if (Row::size > longest_short) longest_short = Row::size;
      run = Row::size > 2 && Row::size % 2 == 0 ? 2 : 4;
    }
    if (run < longest_run) longest_run = run;
  }

  /// The size of the record's only row, if that is wide, or else 0.
  constexpr std::size_t only_wide() const { return count == 1 ? wide_bytes : 0; }
};

template <class Operand, std::size_t... Groups>
constexpr row_survey survey_rows(std::index_sequence<Groups...> /*each*/) {
  using value = typename Operand::value;
  row_survey found;
  if constexpr (is_in_aos<Operand>) {
    found.add<plain_row<value>>();
  } else if constexpr (has_whole_groups<Operand>) {
    (found.add<group_row<value, typename Operand::map, Groups>>(), ...);
  }
  return found;
}

template <class Operand>
inline constexpr row_survey rows_of =
    survey_rows<Operand>(std::make_index_sequence<Operand::map::group_count>());

template <class Operand>
inline constexpr bool is_wide = rows_of<Operand>.wide_bytes > 0;

}  // namespace interlane::detail
