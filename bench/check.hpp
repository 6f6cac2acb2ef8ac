#pragma once

// Checks a contender's result by comparing bytes at the addresses that the views give. It shares no
// code with the conversion engines.

#include <cstddef>
#include <string>
#include <vector>

#include "interlane/base/annotations.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane::bench {

/// Where each record of a view has some bytes, by the layout formula.
struct column_place {
  const std::byte* base;
  std::size_t width;
  std::ptrdiff_t tile_stride;

  INTERLANE_HOST_DEVICE const std::byte* at(std::size_t record, std::size_t size) const {
    return base + static_cast<std::ptrdiff_t>(record / width) * tile_stride + record % width * size;
  }
};

/// `size` bytes of each record that two views must agree on. In an array of padded structs they
/// recur `repeats` times, `step` bytes apart.
struct compared_bytes {
  column_place a;
  column_place b;
  std::size_t size;
  std::size_t repeats = 1;
  std::size_t step = 0;
};

/// Every value of two views of one record and count, each in a layout. An array that both keep
/// whole costs as much as one of its elements.
std::vector<compared_bytes> bytes_to_compare(const dynamic_view& a, const dynamic_view& b);

/// Throws unless two host views hold the same bits.
void check_equal(const dynamic_view& a, const dynamic_view& b, const std::string& contender);

[[noreturn]] void report_wrong(const dynamic_view& a, const dynamic_view& b,
                               const std::string& contender);

}  // namespace interlane::bench
