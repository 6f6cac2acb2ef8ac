#pragma once

// The records of the benchmark: a label and two lists of one length, back to back.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "interlane/interlane.hpp"

namespace interlane::bench {

template <class First, class Second>
struct two_lists {
  std::span<const First> first;
  std::span<const Second> second;
};
INTERLANE_TEMPLATE_RECORD((class First, class Second), (two_lists<First, Second>), first, second);

/// A table with the field `label` and the lists `first` and `second`. Those are `char` and `u32`
/// in generated rows, and `u32` and `f64` in a file's.
struct row_set {
  table rows;
  bool generated;

  const list_field& first() const { return rows.lists[0]; }
  const list_field& second() const { return rows.lists[1]; }
  std::size_t item_bytes() const { return first().values.size() * (generated ? 5 : 12); }
  /// With the labels, and one array of offsets.
  std::size_t bytes() const { return item_bytes() + rows.size() * 10; }

  /// Both lists use the offsets of the first.
  csr_view view() const;
};

enum class lengths { even, log_normal, few_long };

row_set generated_rows(lengths kind, std::size_t count);

/// A file's rows, repeated until they are as large as 2 million generated ones.
row_set repeated_rows(const std::string& path);

/// The tiles and all their tables, over the records back to back.
double whole_size_ratio(const dynamic_packed& packed, const row_set& set);

/// Throws unless the records unpack to `rows`.
void check_packed(const dynamic_packed& packed, const table& rows);

/// Each prints a line of a table, or with no rows its heading.
void bench_on_cpu(const row_set* set);
void bench_on_gpu(const row_set* set);

/// Launches kernels for Nsight Compute, each with many blocks and then with one, and prints a line
/// for each pair.
void launch_for_conflicts();

}  // namespace interlane::bench
