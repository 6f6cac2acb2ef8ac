#pragma once

// Gathering lists and padding them are the same two steps, on either processor:
//
//   measure   offsets --> where each wanted list starts, and its length
//   copy      values  --> back to back, or each into a row that is then filled up

#include <cstddef>
#include <cstdint>
#include <span>

#include "algorithm/batch_index.hpp"
#include "algorithm/numbers.hpp"
#include "interlane/convert/convert.hpp"
#include "ragged/csr.hpp"

namespace interlane::detail {

/// The wanted lists, as arrays on the processor's device.
struct list_rows {
  std::size_t count;
  const std::byte** starts;
  std::int64_t* lengths;  ///< In items.
};

struct row_totals {
  std::uint64_t items = 0;
  std::uint64_t longest = 0;  ///< Before any is cut.
  std::uint64_t faults = 0;   ///< Not 0 if some offsets fall, or pass the values.
};

struct row_target {
  std::byte* values;
  std::size_t item_size;
  std::size_t items;  ///< In all.
  /// Without `fill` the lists stand back to back, and their lengths become running sums.
  const std::byte* fill = nullptr;  ///< One item, on the processor's device.
  std::size_t width = 0;
};

// Each length is cut to `most`. The GPU takes one batch, and `value_start` is that of its values.

row_totals measure_rows_on_cpu(std::span<const csr_arrays> batches, const batch_index& table,
                               const number_list& indices, std::size_t most, const list_rows& rows,
                               unsigned threads);
void copy_rows_on_cpu(const list_rows& rows, const row_target& to, unsigned threads);

row_totals measure_rows_on_gpu(const csr_arrays& list, const number_list& indices, std::size_t most,
                               const list_rows& rows, cuda_stream stream);
void copy_rows_on_gpu(const list_rows& rows, const std::byte* value_start, const row_target& to,
                      cuda_stream stream);

}  // namespace interlane::detail
