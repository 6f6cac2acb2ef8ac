// Views of our blocks and of other people's arrays.

#include "interlane/view/pyfr.hpp"
#include "memory.hpp"
#include "schemas.hpp"
#include "view/storage.hpp"

namespace interlane::python {

using detail::view_access;

dynamic_view relabel(const dynamic_view& view, const schema& record,
                     const std::vector<std::size_t>& sources) {
  std::vector<detail::piece> pieces;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const leaf& value = record.leaves()[i];
    pieces.push_back({view.schema().leaves()[sources[i]].offset, value.offset, value.type.size});
  }
  return view_access::relabel(view, record, pieces);
}

/// An address, the stride between records, and the offsets of some leaves from that address.
using leaf_run = std::tuple<std::uintptr_t, std::ptrdiff_t, std::vector<std::ptrdiff_t>>;

dynamic_view view_of_leaves(const schema& record, const std::vector<leaf_run>& runs,
                            std::size_t count, int gpu) {
  std::vector<strided> leaves;
  leaves.reserve(record.leaves().size());
  for (const auto& [address, stride, offsets] : runs) {
    for (const std::ptrdiff_t offset : offsets)
      leaves.emplace_back(reinterpret_cast<void*>(address + offset), stride);
  }
  // With a leaf for each field, these count as pointers to the fields, which may start earlier.
  for (std::size_t i = 0; leaves.size() == record.fields().size() && i < leaves.size(); ++i) {
    auto* leaf = static_cast<std::byte*>(const_cast<void*>(leaves[i].data()));
    leaves[i] = {leaf - (record.leaves()[i].offset - *record.fields()[i].offset),
                 leaves[i].stride()};
  }
  return {record, leaves, count, device_of(gpu)};
}

void bind_views(nb::module_& module) {
  nb::class_<dynamic_view>(module, "View")
      .def_static(
          "of_block",
          [](const arrangement& records, std::uintptr_t address, std::size_t count, int gpu) {
            return view_access::make_block(records.shape, reinterpret_cast<std::byte*>(address),
                                           count, device_of(gpu));
          })
      .def_static("of_leaves", view_of_leaves)
      .def("__len__", &dynamic_view::size)
      .def("slice", &dynamic_view::slice)
      .def("read_only", view_access::read_only)
      .def("relabel",
           [](const dynamic_view& self, const schema& record,
              const std::vector<std::size_t>& sources) { return relabel(self, record, sources); });

  nb::class_<pyfr_matrix>(module, "PyfrMatrix")
      .def("__init__",
           [](pyfr_matrix* self, const schema& item, const std::vector<std::size_t>& shape,
              int backend, std::size_t wavefront, std::size_t alignment, std::size_t precision) {
             new (self)
                 pyfr_matrix(item.leaves()[0].type.kind, shape,
                             {static_cast<pyfr_backend>(backend), wavefront, alignment, precision});
           })
      .def_prop_ro("tile_width", &pyfr_matrix::tile_width)
      .def_prop_ro("leading_dimension", &pyfr_matrix::leading_dimension)
      .def_prop_ro("blocks", &pyfr_matrix::blocks)
      .def_prop_ro("size_bytes", &pyfr_matrix::size_bytes)
      .def("packed", [](const pyfr_matrix& self, std::uintptr_t address, int gpu) {
        return self.packed(reinterpret_cast<void*>(address), device_of(gpu));
      });
}

}  // namespace interlane::python
