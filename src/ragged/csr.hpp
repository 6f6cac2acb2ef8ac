#pragma once

// Back-to-back records as the packers read them, on the host or the device.

#include <cstddef>
#include <cstdint>

#include "interlane/base/annotations.hpp"
#include "interlane/record/leaf_type.hpp"

namespace interlane::detail {

struct offset_pair {
  std::int64_t first;
  std::int64_t end;

  INTERLANE_HOST_DEVICE std::size_t length() const {
    return static_cast<std::size_t>(end) - static_cast<std::size_t>(first);
  }
};

struct csr_arrays {
  const std::byte* offsets;
  const std::byte* values;
  std::size_t value_count;
  std::uint32_t item_size;
  scalar offset_type;

  /// Calls `use` with a value of the offsets' type.
  template <class Use>
  INTERLANE_HOST_DEVICE auto with_offset_type(const Use& use) const {
    if (offset_type == scalar::i32) return use(std::int32_t{});
    if (offset_type == scalar::u32) return use(std::uint32_t{});
    return use(std::int64_t{});
  }

  template <class Offset>
  INTERLANE_HOST_DEVICE offset_pair bounds(std::size_t i, Offset /*type*/) const {
    return {load<Offset>(i), load<Offset>(i + 1)};
  }

  INTERLANE_HOST_DEVICE offset_pair bounds(std::size_t i) const {
    return with_offset_type([&](auto type) { return bounds(i, type); });
  }

  INTERLANE_HOST_DEVICE bool holds(const offset_pair& run) const {
    return 0 <= run.first && run.first <= run.end &&
           static_cast<std::size_t>(run.end) <= value_count;
  }

 private:
  template <class Offset>
  INTERLANE_HOST_DEVICE Offset load(std::size_t i) const {
#ifdef INTERLANE_DETAIL_ON_DEVICE
    return __ldg(reinterpret_cast<const Offset*>(offsets) + i);
#else
    Offset value;
    __builtin_memcpy(&value, offsets + i * sizeof value, sizeof value);
    return value;
#endif
  }
};

/// The fields of fixed size of record `i`, as they stand in a lane, are at `data + i * pitch`.
struct field_array {
  const std::byte* data = nullptr;
  std::size_t pitch = 0;
};

}  // namespace interlane::detail
