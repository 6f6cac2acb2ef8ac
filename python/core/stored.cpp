// Records in a block, and their fields as arrays in one step. Whatever this declines with None, the
// package does at more length.

#include "stored.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "ndarrays.hpp"
#include "package.hpp"

namespace interlane::python {
namespace {

/// A field with an axis of records in front of its own.
struct field_array {
  static constexpr std::size_t most_axes = 8;

  std::byte* data = nullptr;
  std::size_t axes = 0;
  std::array<std::ptrdiff_t, most_axes> shape;
  std::array<std::ptrdiff_t, most_axes> strides;
};

/// Nothing if no strides describe the field.
std::optional<field_array> array_of(const stored_records& stored, nb::handle name,
                                    std::size_t item_size) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) PyErr_Clear();
  if (text == nullptr || stored.view.empty() || !stored.is_plain()) return std::nullopt;
  const std::optional<placement> found = locate(stored.view, std::string_view(text, size));
  if (!found || found->extents.size() >= field_array::most_axes) return std::nullopt;
  const auto width = static_cast<std::ptrdiff_t>(found->width);
  if (width > 1 && found->tile_stride != width * static_cast<std::ptrdiff_t>(item_size))
    return std::nullopt;
  field_array made{found->data, found->extents.size() + 1, {}, {}};
  made.shape[0] = static_cast<std::ptrdiff_t>(stored.view.size());
  made.strides[0] = found->tile_stride / width;
  std::ranges::copy(found->extents, made.shape.begin() + 1);
  std::ranges::copy(found->axis_strides, made.strides.begin() + 1);
  return made;
}

/// By name, the dtype of each field that NumPy can share and that is no struct.
nb::object leaf_dtypes(const stored_records& stored) {
  static const nb::handle name = interned("leaf_dtypes");
  return nb::getattr(stored.record, name);
}

nb::object ndarray_of(const stored_records& stored, nb::handle name, nb::handle dtype) {
  if (stored.held().gpu != no_gpu || stored.held().frozen) return nb::none();
  const std::optional<field_array> found = array_of(stored, name, item_size_of(dtype));
  if (!found) return nb::none();
  return make_ndarray({found->data, dtype, 0, std::span(found->shape).first(found->axes),
                       std::span(found->strides).first(found->axes), stored.view.writable()},
                      stored.memory);
}

nb::object shared_field(const stored_records& stored, const nb::str& name) {
  const nb::handle dtype = PyDict_GetItem(leaf_dtypes(stored).ptr(), name.ptr());
  return dtype.is_valid() ? ndarray_of(stored, name, dtype) : nb::none();
}

/// A dict of what `share` gives for each item of `by_name`, if that has all fields.
nb::object share_all(const stored_records& stored, const nb::dict& by_name, const auto& share) {
  if (by_name.size() != stored.view.schema().fields().size()) return nb::none();
  nb::dict made;
  for (const auto [name, type] : by_name) {
    const nb::object shared = share(name, type);
    if (shared.is_none()) return nb::none();
    made[name] = shared;
  }
  return made;
}

nb::object shared_fields(const stored_records& stored) {
  return share_all(
      stored, nb::borrow<nb::dict>(leaf_dtypes(stored)),
      [&](nb::handle name, nb::handle dtype) { return ndarray_of(stored, name, dtype); });
}

nb::object capsule_of(const stored_records& stored, nb::handle name, nb::handle item) {
  const auto [code, bits, lanes] = nb::cast<dlpack_item>(item);
  const std::ptrdiff_t size = bits / 8;
  std::optional<field_array> found = array_of(stored, name, size);
  if (!found || reinterpret_cast<std::uintptr_t>(found->data) % size != 0) return nb::none();
  std::array<std::size_t, field_array::most_axes> shape{};
  for (std::size_t axis = 0; axis < found->axes; ++axis) {
    if (found->strides[axis] % size != 0) return nb::none();
    found->strides[axis] /= size;
    shape[axis] = found->shape[axis];
  }
  const int gpu = stored.held().gpu;
  return nb::ndarray<>(found->data, found->axes, shape.data(), stored.memory, found->strides.data(),
                       {code, bits, lanes},
                       gpu == no_gpu ? nb::device::cpu::value : nb::device::cuda::value,
                       std::max(gpu, 0))
      .cast();
}

/// A DLPack capsule for each field, whose type `items` gives, for a consumer on `stream`.
nb::object capsules_of(const stored_records& stored, const nb::dict& items, std::uintptr_t stream) {
  block& held = stored.held();
  if (!stored.view.writable() || held.frozen) return nb::none();
  nb::object made = share_all(stored, items, [&](nb::handle name, nb::handle item) {
    return capsule_of(stored, name, item);
  });
  if (made.is_none() || held.gpu == no_gpu) return made;
  held.set_lent(true);
  const gpu_scope scope(held.gpu);
  held.last_use().precede(reinterpret_cast<cuda_stream>(stream));
  return made;
}

stored_records showing(const stored_records& stored, const dynamic_view& view) {
  return {stored.record, stored.arranged, stored.memory, view};
}

}  // namespace

stored_records stored_records::whole(nb::object record, nb::object arranged, nb::object memory,
                                     std::size_t count) {
  block& held = nb::cast<block&>(memory);
  const dynamic_view view =
      nb::cast<const arrangement&>(arranged).view(held.data(), count, held.device());
  return {std::move(record), std::move(arranged), std::move(memory), view, true};
}

nb::handle stored_attribute() {
  static const nb::handle name = interned("_stored");
  return name;
}

nb::object stored_without_lists(nb::handle records) {
  static const nb::handle lists = interned("_lists");
  nb::object stored = nb::getattr(records, stored_attribute(), nb::none());
  return stored.is_none() || nb::len(nb::getattr(records, lists)) != 0 ? nb::object() : stored;
}

void bind_stored(nb::module_& module) {
  using stored = const stored_records&;
  nb::class_<stored_records>(module, "Stored")
      .def_static("whole", stored_records::whole)
      .def_static(
          "mapped",
          [](nb::object record, nb::object arranged, nb::object memory, const dynamic_view& view) {
            stored_records made{std::move(record), std::move(arranged), std::move(memory), view};
            if (!made.is_plain()) made.view = view.read_only();
            return made;
          })
      .def_ro("record", &stored_records::record)
      .def_ro("arranged", &stored_records::arranged)
      .def_ro("block", &stored_records::memory)
      .def_ro("view", &stored_records::view, nb::rv_policy::copy)
      .def_ro("is_whole", &stored_records::is_whole)
      .def_ro("serial", &stored_records::serial)
      .def_prop_ro("is_plain", &stored_records::is_plain)
      .def_prop_ro("is_writable", [](stored self) { return self.view.writable(); })
      .def_prop_ro("count", [](stored self) { return self.view.size(); })
      .def_prop_ro("gpu", [](stored self) { return self.held().gpu; })
      .def("slice", [](stored self, std::size_t first,
                       std::size_t count) { return showing(self, self.view.slice(first, count)); })
      .def("read_only", [](stored self) { return showing(self, self.view.read_only()); })
      .def("field", shared_field)
      .def("fields", shared_fields)
      .def("capsules", capsules_of);
}

}  // namespace interlane::python
