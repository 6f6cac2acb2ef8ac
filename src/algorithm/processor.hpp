#pragma once

// Gather, scatter, sorting and compaction are built from the same few steps. Keys or a mask become
// a list of indices, and the records then move by those indices, along the routes of a conversion.
// reorder.cpp and compact.cpp combine the steps, once for both devices.
//
//   numbers  Keys, indices or a mask: one leaf of each record, as a strided array (numbers.hpp).
//   code     A number's bits, mapped to an unsigned integer that sorts in the same order.
//   digits   A key's code minus the least code, which is all that a radix sort needs to see.
//   rows     Whole records, one after another: the layout in which random access is fastest.
//
// cpu/move.hpp and cpu/sweep.hpp explain how records move on the CPU, and
// interlane/algorithm/strips.hpp how they move on the GPU.

#include <cstddef>
#include <memory>
#include <optional>

#include "algorithm/numbers.hpp"
#include "convert/converter.hpp"
#include "device/cuda.hpp"
#include "interlane/convert/convert.hpp"
#include "view/storage.hpp"

namespace interlane::detail {

/// The steps of the algorithms, on CPU threads or on a CUDA stream. They check nothing, and take
/// only lists that are not empty. On the host, those that write a caller's memory cannot fail.
class processor {
 public:
  processor(device place, const convert_options& chosen) : where(place), options(chosen) {}
  processor(const processor&) = delete;
  processor& operator=(const processor&) = delete;
  virtual ~processor() = default;

  virtual key_range range_of(const number_list& keys) const = 0;
  /// Whether the integers are all from 0 up to `limit`.
  virtual bool all_below(const number_list& indices, std::size_t limit) const {
    return range_of(indices).is_below(limit, indices.code);
  }
  /// The same, and whether no two are equal.
  virtual bool all_distinct(const number_list& indices, std::size_t limit) const = 0;
  /// Whether a sample of many indices mostly leaps from one to the next.
  virtual bool are_scattered(const number_list& indices) const = 0;

  /// The indices of the numbers that are not zero, or else of those that are.
  virtual index_list select(const number_list& mask, bool marked) const = 0;

  /// The order of keys that never fall or never rise, without digits, if that is quick to see.
  virtual std::optional<ordering> obvious_order(const number_list& /*keys*/) const {
    return std::nullopt;
  }

  virtual ordering sort(const number_list& keys, const key_range& range) const = 0;

  /// Writes the sorted keys, from their digits.
  virtual void decode(const ordering& order, const key_range& range,
                      const number_list& keys) const = 0;

  /// Offset `b` becomes the count of the digits that are below `b - least`.
  virtual void find_offsets(const ordering& order, std::uint64_t least,
                            const number_list& offsets) const = 0;

  /// `to[to_indices[i]] = from[from_indices[i]]` for `count` records that do not overlap.
  virtual void move(const converter& steps, const records& from, const number_list& from_indices,
                    const records& to, const number_list& to_indices, std::size_t count) const = 0;

  /// remove_if in a single pass, if it can be done so.
  virtual std::optional<std::size_t> remove_directly(const dynamic_view& all,
                                                     const number_list& mask) const = 0;

  /// Throws argument_error unless an operand lies where its view says and, if that is a GPU, on the
  /// processor's GPU. If an operand is in pinned or managed memory and the caller named no stream,
  /// the processor's destructor waits for the work.
  virtual void admit(const dynamic_view& operand, const char* name) const {
    if (operand.device() == device::cuda) locate_records(operand, name);
  }

  const device where;
  const convert_options options;
};

std::unique_ptr<const processor> make_cpu_processor(const convert_options& options);
/// That GPU is current while the processor lives. Throws device_error if CUDA cannot be used.
std::unique_ptr<const processor> make_cuda_processor(const convert_options& options, int gpu);

}  // namespace interlane::detail
