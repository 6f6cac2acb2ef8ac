#include "ndarrays.hpp"

// A module built with any NumPy 2 then also runs with NumPy 1.
#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>

namespace interlane::python {
namespace {

static_assert(std::is_same_v<npy_intp, std::ptrdiff_t>);

std::array<nb::handle, 2> bare_subclasses;

PyArray_Descr* descriptor_of(nb::handle dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.ptr());
}

/// A list of Python's integers that all fit as an int64 array. Anything else stays as it is.
nb::object integers_of(nb::handle list) {
  const npy_intp count = PyList_CheckExact(list.ptr()) ? PyList_Size(list.ptr()) : 0;
  if (count == 0 || !PyLong_CheckExact(PyList_GetItem(list.ptr(), 0))) return nb::borrow(list);
  nb::object made = nb::steal(PyArray_SimpleNew(1, &count, NPY_INT64));
  if (!made.is_valid()) throw nb::python_error();
  auto* values = reinterpret_cast<std::int64_t*>(bare_ndarray(made).value().data);
  for (npy_intp i = 0; i < count; ++i) {
    PyObject* item = PyList_GetItem(list.ptr(), i);
    int overflows = 0;
    if (item == nullptr) throw nb::python_error();
    if (!PyLong_CheckExact(item)) return nb::borrow(list);
    values[i] = PyLong_AsLongLongAndOverflow(item, &overflows);
    if (overflows != 0) return nb::borrow(list);
  }
  return made;
}

}  // namespace

std::optional<ndarray_parts> bare_ndarray(nb::handle object) {
  const nb::handle type = object.type();
  if (!PyArray_CheckExact(object.ptr()) && !type.is(bare_subclasses[0]) &&
      !type.is(bare_subclasses[1]))
    return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const auto axes = static_cast<std::size_t>(PyArray_NDIM(array));
  return ndarray_parts{static_cast<std::byte*>(PyArray_DATA(array)),
                       reinterpret_cast<PyObject*>(PyArray_DESCR(array)),
                       static_cast<std::size_t>(PyArray_ITEMSIZE(array)),
                       {PyArray_DIMS(array), axes},
                       {PyArray_STRIDES(array), axes},
                       PyArray_ISWRITEABLE(array) != 0};
}

nb::object make_ndarray(const ndarray_parts& parts, nb::handle owner) {
  nb::object made = nb::steal(PyArray_NewFromDescr(
      &PyArray_Type, descriptor_of(parts.dtype.inc_ref()), static_cast<int>(parts.shape.size()),
      parts.shape.data(), parts.strides.data(), parts.data,
      parts.is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!made.is_valid() || PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(made.ptr()),
                                                owner.inc_ref().ptr()) != 0)
    throw nb::python_error();
  return made;
}

bool is_dtype(nb::handle object) { return PyArray_DescrCheck(object.ptr()) != 0; }

std::size_t item_size_of(nb::handle dtype) { return PyDataType_ELSIZE(descriptor_of(dtype)); }

PyObject* names_of_dtype(nb::handle dtype) { return PyDataType_NAMES(descriptor_of(dtype)); }

void bind_ndarrays(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  const nb::module_ numpy = nb::module_::import_("numpy");
  bare_subclasses = {nb::getattr(numpy, "memmap").release(),
                     nb::getattr(numpy, "recarray").release()};
  module.def("integers_of", integers_of, nb::arg().none());
}

}  // namespace interlane::python
