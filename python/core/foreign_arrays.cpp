#include "foreign_arrays.hpp"

#include <algorithm>

#include "package.hpp"

namespace interlane::python {
namespace {

/// A literal as a template's argument.
template <std::size_t Size>
struct literal {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  constexpr literal(const char (&given)[Size]) { std::copy_n(given, Size, text.begin()); }
  std::array<char, Size> text = {};
};

template <literal Name>
nb::object attribute(nb::handle object) {
  static const nb::handle name = interned(Name.text.data());
  return nb::getattr(object, name);
}

bool is_true(const nb::object& flag) { return flag.ptr() == Py_True; }

std::byte* address_in(const nb::object& number) {
  return reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(number));
}

bool take_axes(const nb::object& shape, const nb::object& strides, std::ptrdiff_t unit,
               foreign_array& made) {
  made.axes = nb::len(shape);
  if (made.axes > foreign_array::most_axes) return false;
  for (std::size_t axis = 0; axis < made.axes; ++axis) {
    made.shape[axis] = nb::cast<std::ptrdiff_t>(nb::borrow<nb::tuple>(shape)[axis]);
    made.strides[axis] = nb::cast<std::ptrdiff_t>(nb::borrow<nb::tuple>(strides)[axis]) * unit;
  }
  return true;
}

bool describe_tensor(nb::handle tensor, bool is_written, foreign_array& made) {
  const bool is_on_gpu = is_true(attribute<"is_cuda">(tensor));
  if ((!is_on_gpu && !is_true(attribute<"is_cpu">(tensor))) ||
      is_true(attribute<"is_neg">(tensor)()) || is_true(attribute<"is_conj">(tensor)()) ||
      (is_written && is_true(attribute<"requires_grad">(tensor))))
    return false;
  made.data = address_in(attribute<"data_ptr">(tensor)());
  made.item_size = nb::cast<std::ptrdiff_t>(attribute<"element_size">(tensor)());
  if (is_on_gpu) made.gpu = nb::cast<int>(attribute<"get_device">(tensor)());
  made.is_tensor = true;
  made.stream_of = package.torch_stream;
  return take_axes(attribute<"shape">(tensor), attribute<"stride">(tensor)(), made.item_size, made);
}

bool describe_cupy(nb::handle array, foreign_array& made) {
  const nb::object memory = attribute<"data">(array);
  made.data = address_in(attribute<"ptr">(memory));
  made.gpu = nb::cast<int>(attribute<"device_id">(memory));
  made.item_size = nb::cast<std::ptrdiff_t>(attribute<"itemsize">(array));
  made.stream_of = package.cupy_stream;
  return take_axes(attribute<"shape">(array), attribute<"strides">(array), 1, made);
}

}  // namespace

std::optional<foreign_array> foreign_array_of(nb::handle array, bool is_written) {
  const bool is_tensor = has_type_of(package.tensor_types, array);
  if (!is_tensor && !has_type_of(package.cupy_types, array)) return std::nullopt;
  try {
    foreign_array made;
    made.dtype = attribute<"dtype">(array);
    if (is_tensor ? describe_tensor(array, is_written, made) : describe_cupy(array, made))
      return made;
  } catch (const nb::python_error& fault) {
    // A sparse or nested tensor has no address or no shape.
    if (!fault.matches(PyExc_RuntimeError)) throw;
  }
  return std::nullopt;
}

}  // namespace interlane::python
