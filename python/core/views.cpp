// Views of our blocks and of other people's arrays.

#include "binding.hpp"
#include "interlane/ragged/rows.hpp"
#include "interlane/view/arrangement.hpp"
#include "interlane/view/pyfr.hpp"

namespace interlane::python {
namespace {

/// An address, the stride between records, and the stride of each axis.
using strided_tuple = std::tuple<std::uintptr_t, std::ptrdiff_t, std::vector<std::ptrdiff_t>>;
/// A list's name, offsets and values.
using list_tuple = std::tuple<std::string, dynamic_view, dynamic_view>;

dynamic_view view_of_fields(const schema& record, std::vector<strided_tuple> fields,
                            std::size_t count, int gpu) {
  std::vector<strided> places;
  places.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    auto& [address, stride, axis_strides] = fields[i];
    // NumPy gives a new axis the stride 0, which would look like records that overlap.
    if (count <= 1) stride = static_cast<std::ptrdiff_t>(record.fields()[i].size());
    places.emplace_back(reinterpret_cast<void*>(address), stride, std::move(axis_strides));
  }
  return {record, places, count, device_of(gpu)};
}

/// Unlike a view of a block, it never writes the bytes between the fields.
dynamic_view view_of_structs(const schema& record, std::uintptr_t address, std::ptrdiff_t stride,
                             std::size_t count, int gpu) {
  std::vector<strided> places;
  places.reserve(record.fields().size());
  for (const field& member : record.fields())
    places.emplace_back(reinterpret_cast<void*>(address + *member.offset), stride);
  return {record, places, count, device_of(gpu)};
}

std::optional<strided_tuple> place_of(const dynamic_view& view, const std::string& name) {
  std::optional<placement> found = locate(view, name);
  if (!found) return std::nullopt;
  return strided_tuple{reinterpret_cast<std::uintptr_t>(found->data), found->tile_stride,
                       std::move(found->axis_strides)};
}

void add_first_leaves(const schema& record, const std::string& prefix,
                      std::vector<std::string>& names) {
  for (const field& member : record.fields()) {
    std::string name = prefix + member.name;
    for (std::size_t axis = 0; axis < member.extents.size(); ++axis) name += "[0]";
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      add_first_leaves(*nested, name + '.', names);
    } else {
      names.push_back(std::move(name));
    }
  }
}

/// Each leaf's name, its first address and its tile stride. Where the leaves are too many
/// to list, an array's first element stands for it.
nb::list leaf_places(const dynamic_view& view) {
  std::vector<std::string> names;
  if (view.schema().leaf_count() > max_leaves) {
    add_first_leaves(view.schema(), "", names);
  } else {
    for (const leaf& each : view.schema().leaves()) names.push_back(each.name);
  }
  nb::list places;
  for (const std::string& name : names) {
    const std::optional<placement> found = locate(view, name);
    if (!found) throw argument_error("this slice starts inside a tile; convert() gives a copy");
    places.append(
        nb::make_tuple(name, reinterpret_cast<std::uintptr_t>(found->data), found->tile_stride));
  }
  return places;
}

/// The lists are those of the whole table, and each batch gets its share of their offsets.
table_view table_of(const std::vector<dynamic_view>& batches,
                    const std::vector<list_tuple>& lists) {
  table_view table{.batches = std::vector<csr_view>(std::max<std::size_t>(batches.size(), 1))};
  for (std::size_t i = 0, first = 0; i < table.batches.size(); ++i) {
    csr_view& batch = table.batches[i];
    if (!batches.empty()) batch.records = batches[i];
    const std::size_t count = batch.size();
    for (const auto& [name, offsets, values] : lists) {
      batch.lists.emplace_back(name, batches.size() > 1 ? offsets.slice(first, count + 1) : offsets,
                               values);
    }
    first += count;
  }
  return table;
}

void keep_rows(table_view& table, std::size_t first, std::size_t count) {
  for (csr_view& batch : table.batches) {
    const std::size_t skipped = std::min(first, batch.size());
    batch = slice(batch, skipped, std::min(count, batch.size() - skipped));
    first -= skipped;
    count -= batch.size();
  }
}

void bind_table_view(nb::module_& module) {
  nb::class_<table_view>(module, "TableView")
      .def("__init__",
           [](table_view* self, const std::vector<dynamic_view>& batches,
              const std::vector<list_tuple>& lists) {
             new (self) table_view(table_of(batches, lists));
           })
      .def_rw("name", &table_view::name)
      .def_rw("metadata", &table_view::metadata)
      .def("__len__", &table_view::size)
      .def("keep_rows", keep_rows)
      .def("lists",
           [](const table_view& self) {
             // For each list, its name and then its offsets and its values in each batch.
             std::vector<std::pair<std::string, std::vector<dynamic_view>>> lists;
             for (std::size_t k = 0; k < self.batches.at(0).lists.size(); ++k) {
               auto& [name, views] =
                   lists.emplace_back(self.batches[0].lists[k].name, std::vector<dynamic_view>());
               for (const csr_view& batch : self.batches)
                 views.insert(views.end(), {batch.lists[k].offsets, batch.lists[k].values});
             }
             return lists;
           })
      .def("records", [](const table_view& self) {
        std::vector<dynamic_view> views;
        for (const csr_view& batch : self.batches) {
          if (batch.records) views.push_back(*batch.records);
        }
        return views;
      });
}

}  // namespace

void bind_views(nb::module_& module) {
  nb::class_<dynamic_view>(module, "View")
      .def_static(
          "of_block",
          [](const arrangement& records, std::uintptr_t address, std::size_t count, int gpu) {
            return records.view(reinterpret_cast<void*>(address), count, device_of(gpu));
          })
      .def_static("of_fields", view_of_fields)
      .def_static("of_structs", view_of_structs)
      .def_prop_ro("schema", &dynamic_view::schema, nb::rv_policy::copy)
      .def_prop_ro("changes_values", &dynamic_view::changes_values)
      .def("__len__", &dynamic_view::size)
      .def("read_only", &dynamic_view::read_only)
      .def("select",
           [](const dynamic_view& self, const selected& fields) { return self.select(fields); })
      .def("locate", place_of)
      .def("leaf_places", leaf_places);
  bind_table_view(module);

  nb::class_<pyfr_matrix>(module, "PyfrMatrix")
      .def("__init__",
           [](pyfr_matrix* self, const schema& item, const std::vector<std::size_t>& shape,
              int backend, std::size_t wavefront, std::size_t alignment, std::size_t precision) {
             new (self)
                 pyfr_matrix(item.leaves()[0].type.kind, shape,
                             {static_cast<pyfr_backend>(backend), wavefront, alignment, precision});
           })
      .def_prop_ro("tile_width", &pyfr_matrix::tile_width, "PyFR's `soasz`.")
      .def_prop_ro("leading_dimension", &pyfr_matrix::leading_dimension, "PyFR's `leaddim`.")
      .def_prop_ro("blocks", &pyfr_matrix::blocks, "PyFR's `nblocks`.")
      .def_prop_ro("nbytes", &pyfr_matrix::size_bytes, "The size of the packed matrix.")
      .def("_view", [](const pyfr_matrix& self, std::uintptr_t address, int gpu) {
        return self.packed(reinterpret_cast<void*>(address), device_of(gpu));
      });
}

}  // namespace interlane::python
