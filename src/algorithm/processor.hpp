#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "algorithm/numbers.hpp"
#include "convert/routes.hpp"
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
  virtual bool has_repeats(const number_list& indices, std::size_t limit) const = 0;

  /// The indices of the numbers that are not zero, or else of those that are.
  virtual index_list select(const number_list& mask, bool marked) const = 0;

  virtual ordering sort(const number_list& keys, const key_range& range) const = 0;

  /// Writes the sorted keys, from their digits.
  virtual void decode(const ordering& order, const key_range& range,
                      const number_list& keys) const = 0;

  /// Offset `b` becomes the count of the digits that are below `b - least`.
  virtual void find_offsets(const ordering& order, std::uint64_t least,
                            const number_list& offsets) const = 0;

  /// `to[to_indices[i]] = from[from_indices[i]]` for `count` records that do not overlap.
  virtual void move(const routing& routes, const records& from, const number_list& from_indices,
                    const records& to, const number_list& to_indices, std::size_t count) const = 0;

  /// remove_if in a single pass, if it can be done so.
  virtual std::optional<std::size_t> remove_directly(const dynamic_view& all,
                                                     const number_list& mask) const = 0;

  /// Throws argument_error unless an operand lies where its view says, and on the processor's GPU
  /// if on any. Unless the caller named the stream, the processor's end waits for those in pinned
  /// or managed memory.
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
