#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ragged/window.hpp"

namespace interlane::detail {

/// Sorts windows one after another, with the same memory.
class window_sorter {
 public:
  /// The largest key comes first, and equal keys keep their order. The results are as in
  /// packed_parts.
  void sort(std::span<const std::uint32_t> keys, word_range range, std::int32_t* to_index,
            std::int32_t* to_slot);

 private:
  void sort_by_counting(std::span<const std::uint32_t> keys, word_range range,
                        std::int32_t* to_index, std::int32_t* to_slot);
  void sort_by_digits(std::span<const std::uint32_t> keys, word_range range, std::int32_t* to_index,
                      std::int32_t* to_slot);

  std::vector<std::uint32_t> starts_;
  std::vector<std::uint64_t> items_;
  std::vector<std::uint64_t> spare_;
};

}  // namespace interlane::detail
