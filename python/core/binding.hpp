#pragma once

// What the parts of interlane._core share. The module is private: the Python package checks its
// arguments, and keeps alive all memory that a view points to.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string>

#include "gil.hpp"
#include "interlane/base/device.hpp"
#include "interlane/base/error.hpp"
#include "interlane/convert/convert.hpp"
#include "interruptible.hpp"

/// Names in files need not be UTF-8. Their other bytes become lone surrogates and back, as those of
/// paths do.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded =
        PyBytes_Check(source.ptr())
            ? borrow(source)
            : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()),
                                "surrogateescape");
  }
};

namespace interlane::python {

namespace nb = nanobind;

using without_gil = nb::call_guard<gil_released>;
using until_interrupted = nb::call_guard<interruptible>;

/// DLPack's code, bits and lanes of an item.
using dlpack_item = std::tuple<std::uint8_t, std::uint8_t, std::uint16_t>;

/// Python names a device by the index of its GPU, or by this.
inline constexpr int no_gpu = -1;

inline device device_of(int gpu) { return gpu == no_gpu ? device::cpu : device::cuda; }

/// Where and how one call runs. See also work.hpp.
struct work {
  int gpu = no_gpu;  ///< The one GPU that the call uses.
  std::uintptr_t handle = 0;
  unsigned threads = 0;

  cuda_stream stream() const { return reinterpret_cast<cuda_stream>(handle); }
  convert_options options() const { return {.threads = threads, .stream = stream()}; }
  /// For a destination that the caller gets only if the call succeeds.
  convert_options options(bool is_new) const {
    return {.threads = threads, .stream = stream(), .keeps_destination = !is_new};
  }
};

void bind_schemas(nb::module_& module);
void bind_selections(nb::module_& module);
void bind_work(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_views(nb::module_& module);
void bind_ndarrays(nb::module_& module);
void bind_stored(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_recipes(nb::module_& module);
void bind_batches(nb::module_& module);
void bind_in_place(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_arrow(nb::module_& module);
void bind_packing(nb::module_& module);
void bind_files(nb::module_& module);
void bind_numpy_form(nb::module_& module);
void bind_advice(nb::module_& module);

}  // namespace interlane::python
