// Loading and saving.

#include <algorithm>

#include "batches.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "interlane/io/text.hpp"
#include "interlane/io/writing_back.hpp"
#include "tables.hpp"

namespace interlane::python {
namespace {

using metadata_map = std::map<std::string, std::string>;

/// The package gives a choice as its index among the names that `file_choices` lists.
template <class Values>
std::optional<typename Values::value_type> chosen(const Values& values,
                                                  std::optional<std::size_t> index) {
  return index ? std::optional(values.at(*index)) : std::nullopt;
}

template <class Values>
std::vector<std::string> names_of_choices(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto value : values) names.push_back(to_string(value));
  return names;
}

/// A reader that is narrowed in place, so that it stays the file's only one, and sparse rows are
/// handed over without a copy.
class open_file {
 public:
  open_file(const std::string& path, const std::optional<schema>& record,
            std::optional<std::size_t> format, unsigned threads)
      : file_(path, {record, chosen(file_formats(), format), threads, /*hold_sparse_rows=*/true}) {}

  /// Whatever a selection could name at the top level.
  std::vector<std::string> names() const {
    const file_contents held = file_.contents();
    std::vector<std::string> all;
    for (const table_info& table : held.tables) {
      for (const list_info& list : table.lists) all.push_back(list.name);
      if (!table.record) continue;
      for (const field& member : table.record->fields()) all.push_back(member.name);
    }
    if (!held.tables.empty()) return all;
    for (const tensor_info& tensor : held.tensors) all.push_back(tensor.name);
    return all;
  }

  void choose(const std::optional<std::string>& table, const std::optional<selection>& fields) {
    const selection wanted = fields.value_or(selection());
    file_ = table ? file_.select_tables({*table}).select(wanted) : file_.main_table(wanted);
  }

  /// The name, the count, the schema and the layout of the only table; its metadata; and the notes.
  nb::tuple outline() const {
    file_contents held = file_.contents();
    const table_info& table = held.tables.at(0);
    auto own = take_table_metadata(held.metadata);
    own[table.name].merge(held.metadata);
    return nb::make_tuple(table.name, table.count, table.record, table.layout.text(),
                          own[table.name], held.notes);
  }

  void slice(std::size_t first, std::size_t count) { file_ = file_.slice(first, count); }

  /// The whole file as a block; the only table's fields of fixed size; and its lists.
  nb::tuple map() const {
    const table_view rows = file_.map();
    auto* start = static_cast<std::byte*>(const_cast<void*>(rows.owner.get()));
    nb::list lists;
    for (const csr_list& list : rows.batches.at(0).lists)
      lists.append(nb::make_tuple(list.name, list.offsets, list.values));
    return nb::make_tuple(
        block(std::shared_ptr<std::byte>(rows.owner, start), file_.contents().bytes, no_gpu),
        rows.batches[0].records, lists);
  }

  std::unique_ptr<batch_source> batches(std::size_t count, const std::optional<std::string>& rule,
                                        const work& call) const {
    const gpu_scope scope(call.gpu);
    return std::make_unique<batch_source>(file_.batches(count, {rule, device_of(call.gpu)}),
                                          call.gpu);
  }

  /// Each table with its name and its own metadata; the metadata that they share; and the notes.
  nb::tuple read(const std::optional<std::string>& rule, const work& call) {
    std::optional<interruptible> released(std::in_place);
    const gpu_scope scope(call.gpu);
    dataset data = static_cast<reader&&>(file_).read({rule, device_of(call.gpu)});
    released.reset();
    auto own = take_table_metadata(data.metadata);
    nb::list tables;
    for (table& rows : data.tables) {
      const std::string name = rows.name;
      tables.append(nb::make_tuple(name, hand_over(std::move(rows), call.gpu), own[name]));
    }
    return nb::make_tuple(tables, data.metadata, data.notes);
  }

  /// The name, the schema, the records, the metadata and the notes of a packed table.
  nb::tuple packed(const std::optional<std::string>& name) const {
    const file_contents whole = file_.contents();
    std::vector<std::string> names;
    for (const table_info& table : whole.tables) {
      if (table.packed && table.name == name.value_or(table.name)) names.push_back(table.name);
    }
    if (names.empty()) {
      throw argument_error(whole.path + ": no table " + (name ? in_quotes(*name) + ' ' : "") +
                           "is packed; load() it, then pack() it");
    }
    const reader some = file_.select_tables(names);
    file_contents held = (name ? some : some.main_table()).contents();
    const table_info& table = held.tables[0];
    auto own = take_table_metadata(held.metadata);
    own[table.name].merge(held.metadata);
    return nb::make_tuple(table.name, table.record, *table.packed, own[table.name], held.notes);
  }

 private:
  reader file_;
};

std::optional<scalar> only_number_type(const field& member) {
  if (const auto* type = std::get_if<leaf_type>(&member.element))
    return type->kind == scalar::bytes ? std::nullopt : std::optional(type->kind);
  const std::span<const field> inside = std::get<schema>(member.element).fields();
  const std::optional<scalar> first = only_number_type(inside[0]);
  const auto agrees = [&](const field& next) { return only_number_type(next) == first; };
  return std::ranges::all_of(inside.subspan(1), agrees) ? first : std::nullopt;
}

/// Casts the lists of a table whose fields of fixed size have been selected already. Each of those
/// that has one type names it, and the others have none that the defaults would change.
selection for_lists_alone(const csr_view& rows, const selection_defaults& defaults) {
  if (rows.lists.empty() || !defaults.type) return {};
  std::vector<selection_entry> entries;
  for (const field& member :
       rows.records ? rows.records->schema().fields() : std::span<const field>())
    entries.push_back({.sources = {member.name}, .change = {.type = only_number_type(member)}});
  for (const csr_list& list : rows.lists) entries.push_back({{list.name}});
  return selection(std::move(entries), {.type = defaults.type, .overflow = defaults.overflow});
}

/// What saving applies in place of `given`, unless that is the same.
std::optional<selection> other_selection_to_save(const selection& given, std::size_t format,
                                                 std::string table, std::optional<schema> record,
                                                 std::vector<std::string> untyped,
                                                 metadata_map metadata) {
  const table_outline outline{.name = std::move(table),
                              .record = std::move(record),
                              .untyped = std::move(untyped),
                              .metadata = std::move(metadata)};
  selection applied = selection_to_save(given, {outline}, file_formats().at(format));
  return applied == given ? std::nullopt : std::optional(std::move(applied));
}

/// A file to be written, whose options fit its format.
class output {
 public:
  using index = std::optional<std::size_t>;

  output(std::string path, const std::optional<std::string>& rule, index format, index encoding,
         std::size_t symmetry, std::optional<unsigned> index_base)
      : path_(std::move(path)),
        options_{.layout = rule,
                 .ply_encoding = chosen(ply_encodings, encoding),
                 .symmetry = matrix_symmetries.at(symmetry),
                 .index_base = index_base,
                 .format = chosen(file_formats(), format)} {
    options_.format = format_to_save(path_, options_);
  }

  std::string format() const { return to_string(*options_.format); }

  /// Each table comes with whether its layout is its own, and not just how an array lies. The
  /// records of an only table have been through `applied`, and its lists have not.
  void save_tables(const std::vector<std::pair<table_view, bool>>& given,
                   const metadata_map& metadata, const std::optional<selection>& applied,
                   nb::handle review, const work& call) const {
    const gpu_scope scope(call.gpu);
    std::vector<table_view> tables;
    tables.reserve(given.size());
    for (const auto& [table, has_layout] : given) {
      // A selection has no layout, and so is saved as columns. The first batch decides.
      std::optional<dynamic_view>& first = tables.emplace_back(table).batches[0].records;
      if (first && !has_layout) first = first->select(selection().resolve(first->schema()));
    }
    save_options options = options_for(review, call);
    if (applied) options.fields = for_lists_alone(tables.at(0).batches[0], applied->defaults());
    save(path_, tables, options, metadata);
  }

  void save_packed(const dynamic_packed& packed, const std::string& name,
                   const metadata_map& metadata, nb::handle review, const work& call) const {
    const gpu_scope scope(call.gpu);
    save(path_, packed, options_for(review, call), name, metadata);
  }

 private:
  /// Whatever `review` raises, as for a warning that is an error, leaves the old file in place.
  save_options options_for(nb::handle review, const work& call) const {
    save_options options = options_;
    options.threads = call.threads;
    options.stream = call.stream();
    options.review = [review](const std::vector<std::string>& notes) {
      const interruption_scope in_python(nullptr);
      const gil_held held;
      review(notes);
    };
    return options;
  }

  std::string path_;
  save_options options_;
};

}  // namespace

void bind_files(nb::module_& module) {
  using nb::arg;
  module.attr("file_choices") = std::map<std::string, std::vector<std::string>>{
      {"format", names_of_choices(file_formats())},
      {"ply_encoding", names_of_choices(ply_encodings)},
      {"symmetry", names_of_choices(matrix_symmetries)}};

  nb::class_<open_file>(module, "File")
      .def(nb::init<const std::string&, const std::optional<schema>&, output::index, unsigned>(),
           arg(), arg().none(), arg().none(), arg(), until_interrupted())
      .def("names", &open_file::names)
      .def("choose", &open_file::choose, arg().none(), arg().none())
      .def("outline", &open_file::outline)
      .def("slice", &open_file::slice)
      .def("map", &open_file::map)
      .def("batches", &open_file::batches, arg(), arg().none(), arg(), until_interrupted())
      .def("read", &open_file::read, arg().none(), arg())
      .def("packed", &open_file::packed, arg().none());

  module.def("other_selection_to_save", other_selection_to_save, arg(), arg(), arg(), arg().none(),
             arg(), arg());
  module.def(
      "metadata_after",
      [](const selection& fields, std::optional<schema> record, metadata_map metadata) {
        return metadata_after(fields,
                              {.record = std::move(record), .metadata = std::move(metadata)});
      },
      arg(), arg().none(), arg());
  nb::class_<output>(module, "Output")
      .def(nb::init<std::string, const std::optional<std::string>&, output::index, output::index,
                    std::size_t, std::optional<unsigned>>(),
           arg(), arg().none(), arg().none(), arg().none(), arg(), arg().none())
      .def_prop_ro("format", &output::format)
      .def("save", &output::save_tables, arg(), arg(), arg().none(), arg(), arg(),
           until_interrupted())
      .def("save_packed", &output::save_packed, until_interrupted());
}

}  // namespace interlane::python
