#pragma once

// What the module uses of the Python package, which hands it over on import (_shortcuts.py).

#include "binding.hpp"

namespace interlane::python {

struct package_parts {
  nb::handle records_type;
  nb::handle stream_handle;  ///< Gives the cudaStream_t of any library's stream.
  nb::handle structs_in;     ///< Gives each struct in a dtype, with its names.
  // These are as in _libraries.py.
  nb::handle current_streams;
  nb::handle torch_stream;
  nb::handle cupy_stream;
  nb::handle count_writes;
  nb::handle tensor_types;
  nb::handle cupy_types;
  nb::handle constant_types;
  nb::handle selection_key;  ///< The metadata in which loading notes its selection.
};

/// Its objects are never released.
inline package_parts package;

/// Whether one of the package's sets has the exact type of an object.
inline bool has_type_of(nb::handle types, nb::handle object) {
  return PySet_Contains(types.ptr(), object.type().ptr()) == 1;
}

/// A string to look up attributes with. It is never released.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

}  // namespace interlane::python
