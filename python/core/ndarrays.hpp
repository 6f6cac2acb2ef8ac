#pragma once

// NumPy's arrays through its C interface. The buffer protocol takes ten times as long, and has no
// place for dates.

#include <cstddef>
#include <optional>
#include <span>

#include "binding.hpp"

namespace interlane::python {

/// It borrows from the array.
struct ndarray_parts {
  std::byte* data;
  nb::handle dtype;
  std::size_t item_size;
  std::span<const std::ptrdiff_t> shape;
  std::span<const std::ptrdiff_t> strides;
  bool is_writable;
};

/// Nothing unless it is an ndarray, a memmap or a recarray, which carry nothing but their values.
std::optional<ndarray_parts> bare_ndarray(nb::handle object);

/// An array that keeps `owner` alive. It does not read `item_size`.
nb::object make_ndarray(const ndarray_parts& parts, nb::handle owner);

bool is_dtype(nb::handle object);
std::size_t item_size_of(nb::handle dtype);
/// The tuple of a struct's names, which can be replaced. Null for any other dtype.
PyObject* names_of_dtype(nb::handle dtype);

}  // namespace interlane::python
