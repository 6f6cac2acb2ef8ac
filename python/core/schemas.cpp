// Schemas and layouts.

#include "interlane/io/numpy_form.hpp"
#include "stored.hpp"

namespace interlane::python {
namespace {

/// NumPy's string for a type or else "bf16", its alignment (0 for the usual one), and its labels.
using leaf_tuple = std::tuple<std::string, std::size_t, decltype(leaf_type::labels)>;
/// A name, a leaf or a nested record, the extents and the offset.
using field_tuple = std::tuple<std::string, std::variant<leaf_tuple, schema>,
                               std::vector<std::size_t>, std::size_t>;

bool has_time_unit(const leaf_type& type) {
  return type.meaning == meaning::datetime || type.meaning == meaning::duration;
}

leaf_type leaf_of(const leaf_tuple& described) {
  auto [text, alignment, labels] = described;
  leaf_type type = text.ends_with("bf16") ? leaf_type::parse(text) : parse_numpy_type(text);
  if (alignment != 0) type.alignment = alignment;
  if (has_time_unit(type)) labels.erase(label::unit);  // The string has it.
  type.labels.merge(labels);
  return type;
}

leaf_tuple tuple_of(leaf_type type, const std::string& name) {
  std::string text = type.kind == scalar::bf16 ? "bf16" : numpy_type(type, name);
  if (has_time_unit(type)) type.labels.erase(label::unit);
  return {std::move(text), type.alignment, std::move(type.labels)};
}

/// An alignment of 0 is the one that the offsets suggest.
schema placed_record(const std::vector<field_tuple>& members, std::size_t size,
                     std::size_t alignment) {
  std::vector<field> fields;
  for (const auto& [name, element, extents, offset] : members) {
    if (const auto* nested = std::get_if<schema>(&element)) {
      fields.push_back({name, *nested, extents, offset});
    } else {
      fields.push_back({name, leaf_of(std::get<leaf_tuple>(element)), extents, offset});
    }
  }
  if (alignment == 0) return schema::as_placed(std::move(fields), size);
  return schema(std::move(fields), {.size = size, .alignment = alignment});
}

std::vector<field_tuple> field_tuples(const schema& record) {
  std::vector<field_tuple> members;
  for (const field& member : record.fields()) {
    if (const auto* type = std::get_if<leaf_type>(&member.element)) {
      members.emplace_back(member.name, tuple_of(*type, member.name), member.extents,
                           *member.offset);
    } else {
      members.emplace_back(member.name, std::get<schema>(member.element), member.extents,
                           *member.offset);
    }
  }
  return members;
}

/// The index of a field at each level down to a part, and the part's extents.
std::optional<std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> find_part(
    const schema& record, const std::string& name) {
  const std::optional<part> found = record.find(name);
  if (!found) return std::nullopt;
  std::vector<std::size_t> path;
  std::size_t leaf = found->first_leaf;
  for (const schema* level = &record;;) {
    const field& member = level->fields()[path.emplace_back(level->leaf_at(leaf).field)];
    if (member.element == found->element) return std::pair(path, found->extents);
    leaf -= level->find(member.name)->first_leaf;
    level = &std::get<schema>(member.element);
    leaf %= level->leaf_count();
  }
}

}  // namespace

void bind_schemas(nb::module_& module) {
  module.attr("max_leaves") = max_leaves;
  nb::class_<schema>(module, "Schema")
      .def(nb::init<const std::string&>())
      .def_static("placed", placed_record)
      .def(
          "__eq__", [](const schema& a, const schema& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const schema& self) { return std::hash<std::string>()(self.text()); })
      .def_prop_ro("text", &schema::text)
      .def_prop_ro("size", &schema::size)
      .def_prop_ro("alignment", &schema::alignment)
      .def_prop_ro("value_bytes", &schema::value_bytes)
      .def_prop_ro("is_native", &schema::is_native)
      .def("native", &schema::native)
      .def("default_layout", [](const schema& self) { return default_layout(self).text(); })
      .def("fields", field_tuples)
      .def("find", find_part);

  const nb::class_<arrangement> base(module, "_Arrangement");
  nb::class_<known_arrangement, arrangement>(module, "Arrangement")
      .def(nb::init<const schema&, const std::string&>())
      .def_prop_ro("layout", [](const arrangement& self) { return self.layout().text(); })
      .def_prop_ro("width", &arrangement::width)
      .def_prop_ro("run_count", &arrangement::run_count);

  module.def("layout_text", [](const std::string& text) { return layout(text).text(); });
}

}  // namespace interlane::python
