#pragma once

// Keys, indices and masks, as the loops and kernels see them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "interlane/algorithm/key_code.hpp"

namespace interlane::detail {

/// Numbers of 1, 2, 4 or 8 bytes a stride apart. On the GPU they are aligned.
struct number_list {
  std::byte* data = nullptr;
  std::ptrdiff_t stride = 0;
  std::size_t count = 0;
  std::size_t size = 0;
  key_code code = {};

  template <class Unsigned>
  static number_list of(Unsigned* data, std::size_t count, std::ptrdiff_t step = 1) {
    return {reinterpret_cast<std::byte*>(data), step * std::ptrdiff_t{sizeof(Unsigned)}, count,
            sizeof(Unsigned)};
  }

  INTERLANE_HOST_DEVICE std::byte* address(std::size_t i) const {
    return data + static_cast<std::ptrdiff_t>(i) * stride;
  }

  /// What the bits of integers from 0 up to `limit` are below. A negative one's never are.
  std::uint64_t unsigned_limit(std::uint64_t limit) const {
    return code.sign == 0 ? limit : std::min(limit, code.sign);
  }

  number_list slice(std::size_t first, std::size_t length) const {
    return {address(first), stride, length, size, code};
  }
};

/// In place of a list of indices, this stands for 0, 1, 2 and so on.
inline constexpr number_list in_order = {};

/// The least and the greatest code of some numbers. Codes are unsigned, and sort as the numbers do.
struct key_range {
  std::uint64_t least = UINT64_MAX;
  std::uint64_t greatest = 0;
  bool loses_bits = false;  ///< Whether one of them would not decode as it was: -0, or a NaN.

  void include(const key_range& other) {
    *this = {std::min(least, other.least), std::max(greatest, other.greatest),
             loses_bits || other.loses_bits};
  }

  /// For integers: whether they are all from 0 up to `limit`.
  bool is_below(std::size_t limit, const key_code& code) const {
    return least >= code.encode(0) && greatest - code.encode(0) < limit;
  }
};

struct index_list {
  number_list indices;
  std::shared_ptr<std::byte> memory;
};

/// The order that sorts some keys.
struct ordering : index_list {
  /// Each key's code minus the least code, in sorted order. The GPU leaves this empty if the
  /// differences need more than 32 bits.
  number_list digits;
  bool was_sorted = false;  ///< Whether the keys are known to be in order already.
};

}  // namespace interlane::detail
