#pragma once

// The arrays of PyTorch and CuPy by their attributes, which takes a quarter of the time of DLPack.

#include <array>
#include <cstddef>
#include <optional>

#include "binding.hpp"

namespace interlane::python {

struct foreign_array {
  static constexpr std::size_t most_axes = 8;

  std::byte* data = nullptr;
  nb::object dtype;
  std::ptrdiff_t item_size = 0;
  std::size_t axes = 0;
  std::array<std::ptrdiff_t, most_axes> shape = {};
  std::array<std::ptrdiff_t, most_axes> strides = {};  ///< In bytes.
  int gpu = no_gpu;
  bool is_tensor = false;
  nb::handle stream_of;  ///< Gives its library's current stream on a GPU.
};

/// Nothing for any other object, and for an array that needs the package's checks.
std::optional<foreign_array> foreign_array_of(nb::handle array, bool is_written);

}  // namespace interlane::python
