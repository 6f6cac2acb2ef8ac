// Selections, and the changes of values in them.

#include <algorithm>
#include <set>

#include "binding.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/record/selection.hpp"

namespace interlane::python {
namespace {

/// The members of a selection_entry, with no change for one that changes nothing.
using entry_tuple = std::tuple<std::vector<std::string>, std::vector<std::string>, bool, bool,
                               std::optional<field_change>>;
using name_pairs = std::vector<std::pair<std::string, std::string>>;

/// From NumPy's string for it, or "bf16".
scalar scalar_spelled(const std::string& name) {
  return name == "bf16" ? scalar::bf16 : scalar_named(name, &scalar_traits::numpy).value();
}

missing_value number_of(nb::handle value) {
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (std::int64_t small = 0; nb::try_cast(value, small)) return small;
  return nb::cast<std::uint64_t>(value);
}

/// Python fills in a new change by the names of field()'s arguments, and then leaves it alone.
void bind_changes(nb::module_& module) {
  nb::class_<field_change> change(module, "Change");
  const auto settable = [&](const char* name, auto set) {
    change.def_prop_rw(name, [](const field_change&) {}, set);
  };
  change.def(nb::init<>())
      .def_rw("scale", &field_change::scale)
      .def_rw("offset", &field_change::offset)
      .def_rw("shape", &field_change::shape)
      .def_rw("axes", &field_change::axes)
      .def_rw("codes", &field_change::codes);
  settable("dtype", [](field_change& c, const std::string& to) { c.type = scalar_spelled(to); });
  settable("stored", [](field_change& c, const std::string& as) { c.stored = scalar_spelled(as); });
  settable("bits", [](field_change& c, std::pair<unsigned, unsigned> bits) {
    c.bits = bit_range{bits.first, bits.second};
  });
  settable("missing", [](field_change& c, nb::handle value) { c.missing = number_of(value); });
  settable("overflow", [](field_change& c, int rule) { c.overflow = static_cast<overflow>(rule); });

  nb::class_<selection_defaults>(module, "Defaults")
      .def(
          "__init__",
          [](selection_defaults* self, const std::optional<std::string>& type, nb::handle missing,
             std::optional<int> rule, std::string matrix, bool codes) {
            selection_defaults made{.codes = codes, .matrix = std::move(matrix)};
            if (type) made.type = scalar_spelled(*type);
            if (!missing.is_none()) made.missing = number_of(missing);
            if (rule) made.overflow = static_cast<overflow>(*rule);
            new (self) selection_defaults(std::move(made));
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg())
      .def_prop_ro("has_type", [](const selection_defaults& self) { return self.type.has_value(); })
      .def_ro("matrix", &selection_defaults::matrix);
}

/// The text's own defaults hold where the call's arguments say nothing.
selection with_defaults(const selection& text, selection_defaults given) {
  const selection_defaults& own = text.defaults();
  if (own.type && given.type && own.type != given.type)
    throw argument_error("dtype= and the text of fields= give different types; leave one out");
  if (!given.type) given.type = own.type;
  if (own.missing) given.missing = own.missing;
  if (!given.overflow) given.overflow = own.overflow;
  if (given.matrix.empty()) given.matrix = own.matrix;
  given.codes |= own.codes;
  return selection({text.entries().begin(), text.entries().end()}, std::move(given));
}

selection make_selection(const std::variant<std::string, std::vector<entry_tuple>>& given,
                         const std::optional<selection_defaults>& defaults) {
  if (const auto* text = std::get_if<std::string>(&given))
    return defaults ? with_defaults(*text, *defaults) : selection(*text);
  std::vector<selection_entry> entries;
  for (const auto& [sources, names, stacks, splits, change] : std::get<1>(given))
    entries.push_back({sources, names, stacks, splits, change.value_or(field_change())});
  return selection(std::move(entries), defaults.value_or(selection_defaults()));
}

nb::list entry_tuples(const selection& chosen) {
  nb::list entries;
  for (const auto& [sources, names, stacks, splits, change] : chosen.entries()) {
    entries.append(nb::make_tuple(nb::tuple(nb::cast(sources)), nb::tuple(nb::cast(names)), stacks,
                                  splits,
                                  change == field_change() ? std::nullopt : std::optional(change)));
  }
  return entries;
}

selection_options options_of(std::vector<std::string> lists, std::vector<std::string> row_labels,
                             const name_pairs& null_masks) {
  selection_options table{std::move(lists), std::move(row_labels)};
  for (const auto& [part, mask] : null_masks) table.null_masks.push_back({part, mask});
  return table;
}

/// Nothing unless all fields are numbers of one type.
std::optional<scalar> only_type(const std::optional<schema>& record) {
  if (!record) return std::nullopt;
  const auto kind_of = [](const field& member) {
    const auto* type = std::get_if<leaf_type>(&member.element);
    return type ? type->kind : scalar::bytes;
  };
  const scalar first = kind_of(record->fields()[0]);
  const auto differs = [&](const field& member) { return kind_of(member) != first; };
  if (first == scalar::bytes || std::ranges::any_of(record->fields(), differs)) return std::nullopt;
  return first;
}

bool has_star(const std::string& name) { return name.find('*') != std::string::npos; }

/// An entry keeps its `missing`, which tells split_for() that a destination may lack the field.
selection inverse_of(const selection& chosen) {
  const selection inverse = chosen.inverse();
  std::vector entries(inverse.entries().begin(), inverse.entries().end());
  for (std::size_t i = 0; i < chosen.entries().size(); ++i) {
    const field_change& change = chosen.entries()[i].change;
    entries[i].change.missing = change.missing;
    if (change.missing) entries[i].change.undo = !change.undo;
  }
  return selection(std::move(entries), inverse.defaults());
}

/// An entry that undoes a change becomes that change, selected from the destination. The conversion
/// then knows the stored types, and leaves the other bits alone. Gives the selections for the
/// source and for the destination, or nothing if no entry undoes anything.
std::optional<std::pair<selection, selection>> split_for(const selection& chosen,
                                                         const schema& source,
                                                         const selection_options& table,
                                                         const schema& destination) {
  const auto undoes = [](const selection_entry& entry) { return entry.change.undo; };
  if (std::ranges::none_of(chosen.entries(), undoes)) return std::nullopt;
  std::vector<selection_entry> reads;
  std::vector<selection_entry> writes;
  std::set<std::string> taken;
  std::ranges::remove_copy_if(chosen.entries(), std::back_inserter(reads), undoes);
  if (!reads.empty()) {
    const selected made = selection(reads, chosen.defaults()).resolve(source, table);
    for (const field& member : made.record() ? made.record()->fields() : std::span<const field>())
      writes.push_back({{*taken.insert(member.name).first}});
  }
  for (const selection_entry& entry : chosen.entries()) {
    if (!undoes(entry)) continue;
    selection_entry forward = selection(std::vector{entry}).inverse().entries()[0];
    const auto is_there = [&](const std::string& name) {
      return has_star(name) || destination.find(name);
    };
    if (entry.change.missing && std::ranges::none_of(forward.sources, is_there)) continue;
    // Both sides name the data's own type, so that nothing is cast before it is undone.
    const auto type = only_type(selection(entry.sources).resolve(source, table).record());
    if (type) forward.change.type = type;
    reads.push_back({.sources = entry.sources, .change = {.type = type}});
    // One field of the data may be written to several.
    if (forward.names.size() == 1 && !has_star(forward.names[0])) {
      while (!taken.insert(forward.names[0]).second) forward.names[0] += '\'';
      reads.back().names = forward.names;
    }
    writes.push_back(std::move(forward));
  }
  if (writes.empty()) throw argument_error("out has none of the fields that fields= writes");
  return std::pair(selection(std::move(reads), chosen.defaults()),
                   selection(std::move(writes), {.overflow = chosen.defaults().overflow}));
}

}  // namespace

void bind_selections(nb::module_& module) {
  bind_changes(module);
  nb::class_<selection_options>(module, "SelectionOptions").def(nb::new_(&options_of));
  nb::class_<selection>(module, "Selection")
      .def(
          "__init__",
          [](selection* self, const std::variant<std::string, std::vector<entry_tuple>>& given,
             const std::optional<selection_defaults>& defaults) {
            new (self) selection(make_selection(given, defaults));
          },
          nb::arg(), nb::arg().none())
      .def_prop_ro("text", &selection::text)
      .def_prop_ro("defaults", &selection::defaults, nb::rv_policy::copy)
      .def("entries", entry_tuples)
      .def("inverse", inverse_of)
      .def("cast_columns", cast_columns)
      .def("needs", &selection::needs)
      .def("coded_columns", coded_columns)
      .def("split_for", split_for)
      .def("resolve", &selection::resolve, nb::arg().none(), nb::arg());

  nb::class_<selected>(module, "Selected")
      .def_prop_ro("schema", &selected::record, nb::rv_policy::copy)
      .def_prop_ro("origins", &selected::origins)
      .def_prop_ro("changes_values", &selected::changes_values)
      .def_prop_ro("lists", [](const selected& self) {
        name_pairs new_and_old;
        for (const auto& [from, to] : self.lists()) new_and_old.emplace_back(to, from);
        return new_and_old;
      });
}

}  // namespace interlane::python
