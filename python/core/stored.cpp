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

/// Nothing if no strides describe the field.
std::optional<field_array> array_of(const stored_records& stored, nb::handle name,
                                    std::size_t item_size) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) {
    PyErr_Clear();
    return std::nullopt;
  }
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

/// As array_of(), for the field at `position`, which is asked for after all those before it.
std::optional<field_array> array_at(const stored_records& stored, std::size_t position,
                                    nb::handle name, std::size_t item_size) {
  auto& known = nb::inst_ptr<known_arrangement>(stored.arranged)->fields;
  const dynamic_view& view = stored.view;
  if (!view.layout()) return array_of(stored, name, item_size);
  if (position < known.size() && known[position].second) {
    std::optional<field_array> made = known[position].second;
    made->data = static_cast<std::byte*>(view.address(known[position].first, 0));
    made->shape[0] = static_cast<std::ptrdiff_t>(view.size());
    return made;
  }
  const std::optional<field_array> made = array_of(stored, name, item_size);
  if (made && position == known.size()) {
    const field& member = view.schema().fields()[position];
    const bool is_one_run = nb::inst_ptr<known_arrangement>(stored.arranged)->width() == 1 &&
                            made->strides[0] >= static_cast<std::ptrdiff_t>(member.size());
    known.emplace_back(view.schema().find(member.name).value().first_leaf,
                       is_one_run ? made : std::nullopt);
  }
  return made;
}

nb::object ndarray_of(const stored_records& stored, const field_array& found, nb::handle dtype) {
  return make_ndarray({found.data, dtype, 0, std::span(found.shape).first(found.axes),
                       std::span(found.strides).first(found.axes), stored.view.writable()},
                      stored.memory);
}

/// Arrow's memory is left to it before anybody can write.
bool can_share(const stored_records& stored) {
  return !stored.held().frozen && !stored.view.empty() && stored.is_plain();
}

nb::object shared_field(const stored_records& stored, const nb::str& name) {
  if (stored.held().gpu != no_gpu || !can_share(stored)) return nb::none();
  const nb::handle dtype = PyDict_GetItem(leaf_dtypes(stored).ptr(), name.ptr());
  const auto found = dtype.is_valid() ? array_of(stored, name, item_size_of(dtype)) : std::nullopt;
  return found ? ndarray_of(stored, *found, dtype) : nb::none();
}

/// A dict of what `share` makes of each field and its item of `types`, if that has them all.
nb::object share_all(const stored_records& stored, const nb::dict& types, const auto& size_of,
                     const auto& share) {
  if (types.size() != stored.view.schema().fields().size() || !can_share(stored)) return nb::none();
  // A copy has its room at once.
  auto made = nb::steal<nb::dict>(PyDict_Copy(types.ptr()));
  if (!made.is_valid()) throw nb::python_error();
  std::size_t position = 0;
  for (const auto [name, type] : types) {
    const std::optional<field_array> found = array_at(stored, position++, name, size_of(type));
    const nb::object shared = found ? share(*found, type) : nb::none();
    if (shared.is_none()) return nb::none();
    made[name] = shared;
  }
  return made;
}

nb::object shared_fields(const stored_records& stored) {
  if (stored.held().gpu != no_gpu) return nb::none();
  return share_all(
      stored, nb::borrow<nb::dict>(leaf_dtypes(stored)), item_size_of,
      [&](const field_array& found, nb::handle dtype) { return ndarray_of(stored, found, dtype); });
}

nb::object capsule_of(const stored_records& stored, field_array found, nb::handle item) {
  const auto [code, bits, lanes] = nb::cast<dlpack_item>(item);
  const std::ptrdiff_t size = bits / 8;
  if (reinterpret_cast<std::uintptr_t>(found.data) % size != 0) return nb::none();
  std::array<std::size_t, field_array::most_axes> shape{};
  for (std::size_t axis = 0; axis < found.axes; ++axis) {
    if (found.strides[axis] % size != 0) return nb::none();
    found.strides[axis] /= size;
    shape[axis] = found.shape[axis];
  }
  const int gpu = stored.held().gpu;
  return nb::ndarray<>(found.data, found.axes, shape.data(), stored.memory, found.strides.data(),
                       {code, bits, lanes},
                       gpu == no_gpu ? nb::device::cpu::value : nb::device::cuda::value,
                       std::max(gpu, 0))
      .cast();
}

/// A DLPack capsule for each field, whose type `items` gives, for a consumer on `stream`.
nb::object capsules_of(const stored_records& stored, const nb::dict& items, std::uintptr_t stream) {
  if (!stored.view.writable()) return nb::none();
  nb::object made = share_all(
      stored, items, [](nb::handle item) { return std::get<1>(nb::cast<dlpack_item>(item)) / 8U; },
      [&](const field_array& found, nb::handle item) { return capsule_of(stored, found, item); });
  block& held = stored.held();
  if (made.is_none() || held.gpu == no_gpu) return made;
  held.set_lent(true);
  const gpu_scope scope(held.gpu);
  held.last_use().precede(reinterpret_cast<cuda_stream>(stream));
  return made;
}

nb::object dict_of(nb::handle like, nb::handle name) {
  nb::dict made;
  if (like.is_none()) return made;
  const nb::object held = nb::getattr(like, name);
  if (!held.is_none() && PyDict_Update(made.ptr(), held.ptr()) != 0) throw nb::python_error();
  return made;
}

nb::object make_records(std::size_t count, int gpu, nb::handle stored, nb::handle like) {
  static const std::array names = {interned("_count"),      interned("_gpu"), interned("_lists"),
                                   interned("_places"),     interned("name"), interned("metadata"),
                                   interned("vocabularies")};
  const auto& [its_count, its_gpu, lists, places, name, metadata, vocabularies] = names;
  auto* type = reinterpret_cast<PyTypeObject*>(package.records_type.ptr());
  nb::object made = nb::steal(PyType_GenericAlloc(type, 0));
  if (!made.is_valid()) throw nb::python_error();
  nb::setattr(made, its_count, nb::int_(count));
  nb::setattr(made, its_gpu, nb::int_(gpu));
  nb::setattr(made, stored_attribute(), stored);
  nb::setattr(made, lists, nb::dict());
  nb::setattr(made, places, nb::none());
  nb::setattr(made, name, like.is_none() ? nb::str("") : nb::getattr(like, name));
  nb::setattr(made, metadata, dict_of(like, metadata));
  nb::setattr(made, vocabularies, dict_of(like, vocabularies));
  return made;
}

nb::object repeated(nb::handle stored, nb::handle data) {
  return make_records(0, nb::cast<const stored_records&>(stored).held().gpu, stored,
                      data.type().is(package.records_type) ? data : nb::none());
}

stored_records showing(const stored_records& stored, const dynamic_view& view) {
  return {stored.record, stored.arranged, stored.memory, view};
}

}  // namespace

stored_records stored_records::whole(nb::object record, nb::object arranged, nb::object memory,
                                     std::size_t count) {
  auto& held = nb::cast<block&>(memory);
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
  using nb::arg;
  module.def("make_records", make_records, arg(), arg(), arg().none(), arg().none());
  module.def("repeated", repeated, arg(), arg().none());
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
