// Schemas and layouts. Leaf types cross as their record text.

#include "schemas.hpp"

#include "binding.hpp"
#include "io/contents.hpp"
#include "io/npy_header.hpp"

namespace interlane::python {
namespace {

/// A name, a leaf type or a nested record, the extents and the offset.
using field_tuple = std::tuple<std::string, std::variant<std::string, schema>,
                               std::vector<std::size_t>, std::size_t>;

schema placed_record(const std::vector<field_tuple>& members, std::size_t size) {
  std::vector<field> fields;
  for (const auto& [name, element, extents, offset] : members) {
    field& member = fields.emplace_back(field{name, leaf_type{}, extents, offset});
    if (const auto* type = std::get_if<std::string>(&element)) {
      member.element = schema("value:" + *type).leaves()[0].type;
    } else {
      member.element = std::get<schema>(element);
    }
  }
  return schema::as_placed(std::move(fields), size);
}

std::vector<field_tuple> field_tuples(const schema& record) {
  std::vector<field_tuple> members;
  for (const field& member : record.fields()) {
    auto& element = std::get<1>(
        members.emplace_back(member.name, std::string(), member.extents, *member.offset));
    if (const auto* type = std::get_if<leaf_type>(&member.element)) {
      element = to_string(*type);
    } else {
      element = std::get<schema>(member.element);
    }
  }
  return members;
}

template <class Take>
auto of_each_leaf(const schema& record, const Take& take) {
  std::vector<decltype(take(record.leaves()[0]))> taken;
  for (const leaf& value : record.leaves()) taken.push_back(take(value));
  return taken;
}

/// For each leaf, its offset in a block of `count` records and the stride of its tiles.
std::vector<std::pair<std::size_t, std::ptrdiff_t>> leaf_places(const arrangement& self,
                                                                std::size_t count) {
  const std::vector<std::size_t> starts = self.shape->block_offsets(count);
  std::vector<std::pair<std::size_t, std::ptrdiff_t>> places;
  for (const leaf& value : self.shape->record.leaves()) {
    const auto [group, offset] = self.shape->place_at(value.offset);
    places.emplace_back(starts[group] + offset, self.shape->groups[group].tile_stride);
  }
  return places;
}

}  // namespace

void bind_schemas(nb::module_& module) {
  nb::class_<schema>(module, "Schema")
      .def(nb::init<const std::string&>())
      .def_static("placed", placed_record)
      .def_prop_ro("text", &schema::text)
      .def_prop_ro("size", &schema::size)
      .def("fields", field_tuples)
      .def("leaf_names",
           [](const schema& self) {
             return of_each_leaf(self, [](const leaf& value) { return value.name; });
           })
      .def("leaf_offsets", [](const schema& self) {
        return of_each_leaf(self, [](const leaf& value) { return value.offset; });
      });

  nb::class_<arrangement>(module, "Arrangement")
      .def("__init__",
           [](arrangement* self, const schema& record, const std::string& rule) {
             new (self) arrangement{detail::arrange(record, rule)};
           })
      .def_prop_ro("layout", [](const arrangement& self) { return self.shape->rule->text(); })
      .def_prop_ro("width", [](const arrangement& self) { return self.shape->width; })
      .def("places", leaf_places);

  module.def("layout_text", [](const std::string& text) { return layout(text).text(); });
  module.def("npy_details", [](const std::string& header) {
    detail::npy_details details = detail::parse_npy_header(header).details;
    return std::tuple(std::move(details.types), std::move(details.titles), details.rows);
  });
}

}  // namespace interlane::python
