#pragma once

// What the module uses of the Python package, which hands it over on import (_shortcuts.py).

#include "binding.hpp"

namespace interlane::python {

struct package_parts {
  nb::handle records_type;
  nb::handle stream_handle;    ///< Gives the cudaStream_t of any library's stream.
  nb::handle current_streams;  ///< Gives those of the libraries in use, for a GPU.
  nb::handle structs_in;       ///< Gives each struct in a dtype, with its names.
  nb::handle exporters;        ///< By the type of another library's arrays: see _libraries.py.
  nb::handle constant_types;   ///< A set of types whose objects never change.
  nb::handle selection_key;    ///< The metadata in which loading notes its selection.
};

/// Its objects are never released.
inline package_parts package;

/// A string to look up attributes with. It is never released.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

}  // namespace interlane::python
