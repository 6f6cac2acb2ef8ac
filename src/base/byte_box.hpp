#pragma once

#include <cstddef>

namespace interlane::detail {

/// Equal stretches of bytes in three dimensions, as cudaMemset3D() takes them. Row `r` of slice `s`
/// starts at `start + (s * slice_rows + r) * pitch`.
struct byte_box {
  std::byte* start;
  std::size_t bytes;
  std::size_t rows;
  std::size_t slices;
  std::size_t pitch;
  std::size_t slice_rows;
};

}  // namespace interlane::detail
