// Loading and saving. A table's leaves can be regrouped under new names on their way in.

#include "device/cuda.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/parts.hpp"
#include "io/transfer.hpp"
#include "tables.hpp"
#include "view/storage.hpp"

namespace interlane::python {
namespace {

using metadata_map = std::map<std::string, std::string>;

/// A table's index; the record to make of it, the file's leaf for each leaf of that, and the
/// layout to use unless one is given for all; and the lists to keep.
using table_request = std::tuple<std::size_t, std::optional<schema>, std::vector<std::size_t>,
                                 std::string, std::vector<std::string>>;

class relabelling_reader final : public detail::table_reader {
 public:
  relabelling_reader(std::unique_ptr<table_reader> stored, const schema& record,
                     const std::vector<std::size_t>& sources)
      : stored_(std::move(stored)), record_(record), sources_(sources) {}

  detail::batch next(std::size_t most) override {
    detail::batch read = stored_->next(most);
    if (const schema& stored = read.records->schema(); !stored.is_native()) {
      native_.emplace(stored.native(), "aos", read.count);
      convert(*read.records, *native_, {.threads = 1});
      read.records = native_->view();
    }
    read.records = relabel(*read.records, record_, sources_);
    return read;
  }

  std::unique_ptr<table_reader> part(std::size_t first, std::size_t count) const override {
    std::unique_ptr<table_reader> stored = stored_->part(first, count);
    if (!stored) return nullptr;
    return std::make_unique<relabelling_reader>(std::move(stored), record_, sources_);
  }

 private:
  std::unique_ptr<table_reader> stored_;
  const schema& record_;
  const std::vector<std::size_t>& sources_;
  std::optional<dynamic_vector> native_;
};

/// Some tables of another source, as they were requested.
class requested_source final : public detail::source {
 public:
  requested_source(const source& stored, std::vector<table_request> requests)
      : stored_(stored), requests_(std::move(requests)) {
    for (const auto& [index, record, sources, rule, lists] : requests_) {
      const table_info& held = stored.contents().tables.at(index);
      table_info& made =
          contents_.tables.emplace_back(table_info{held.name, held.count, record, rule});
      for (const std::string& name : lists)
        made.lists.push_back(held.lists.at(detail::index_of(held.lists, name)));
    }
  }

  std::unique_ptr<detail::table_reader> read(const table_info& wanted) const override {
    const auto& [index, record, sources, rule, lists] =
        requests_[detail::index_of(contents_.tables, wanted.name)];
    table_info needed = wanted;
    if (!record) return stored_.read(needed);
    // Only these leaves' columns are read from a file that has columns.
    const auto leaves = stored_.contents().tables[index].record->leaves();
    std::vector<bool> used(leaves.size());
    for (const std::size_t source : sources) used[source] = true;
    std::vector<field> fields;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      if (used[i]) fields.push_back({leaves[i].name, leaves[i].type});
    }
    needed.record = schema::dense(std::move(fields));
    return std::make_unique<relabelling_reader>(stored_.read(needed), *record, sources);
  }

 private:
  const source& stored_;
  std::vector<table_request> requests_;
};

std::optional<file_format> format_of(std::optional<int> index) {
  return index ? detail::format_named(detail::format_names().at(*index)) : std::nullopt;
}

class open_file {
 public:
  open_file(const std::string& path, const std::optional<schema>& record, std::optional<int> format,
            unsigned threads)
      : file_(path),
        source_(detail::inspect_source(
            file_, {.record = record, .threads = threads, .format = format_of(format)},
            detail::reading::whole)) {}

  const metadata_map& metadata() const { return source_->contents().metadata; }
  std::vector<std::string> notes() const { return file_.notes(); }

  std::vector<std::string> loose_tensors() const { return source_->loose_tensors(); }
  void choose_tensors(const std::vector<std::string>& names) { source_->choose_fields(names); }

  /// Each table's name, count, record, layout, list names, and packed records if it has them.
  nb::list tables() const {
    nb::list described;
    for (const table_info& held : source_->contents().tables) {
      described.append(nb::make_tuple(held.name, held.count, held.record, held.layout.text(),
                                      detail::names_of(held.lists), held.packed));
    }
    return described;
  }

  nb::list read(std::vector<table_request> requests, const std::optional<std::string>& rule,
                const work& call) const {
    std::optional<interruptible> released(std::in_place);
    const gpu_scope scope(call.gpu);
    requested_source requested(*source_, std::move(requests));
    detail::contents wanted = requested.contents();
    if (rule) detail::set_layout(wanted, *rule);
    dataset data = detail::allocate_dataset(wanted, device_of(call.gpu));
    detail::transfer(requested, wanted, *detail::memory_sink(data, wanted),
                     {.convert = {.threads = call.threads}});
    if (device_of(call.gpu) == device::cuda) synchronize(nullptr);
    released.reset();
    nb::list made;
    for (table& rows : data.tables) made.append(hand_over(std::move(rows), call.gpu));
    return made;
  }

 private:
  detail::input_file file_;
  std::unique_ptr<detail::source> source_;
};

/// The layout, the indices of the PLY encoding and of the symmetry, the index base, and the index
/// of the format.
using format_choices = std::tuple<std::optional<std::string>, std::optional<int>, int,
                                  std::optional<unsigned>, std::optional<int>>;

save_options options_of(const format_choices& choices, const work& call) {
  const auto& [rule, encoding, symmetry, index_base, format] = choices;
  save_options options{.symmetry = static_cast<matrix_symmetry>(symmetry),
                       .threads = call.threads,
                       .stream = call.stream(),
                       .index_base = index_base,
                       .format = format_of(format)};
  if (rule) options.layout = *rule;
  if (encoding) options.ply_encoding = static_cast<ply_encoding>(*encoding);
  return options;
}

/// Whatever `review` raises, as for a warning that is an error, leaves the old file in place.
detail::note_reader calling(nb::handle review) {
  return [review](const std::vector<std::string>& notes) {
    const interruption_scope in_python(nullptr);
    const gil_held held;
    review(notes);
  };
}

using table_views = std::tuple<std::string, std::size_t, std::optional<dynamic_view>, list_views>;

void save_tables(const std::string& path, const std::vector<table_views>& tables,
                 const metadata_map& metadata, const format_choices& choices, nb::handle review,
                 const work& call) {
  const gpu_scope scope(call.gpu);
  std::vector<table_view> borrowed;
  borrowed.reserve(tables.size());
  for (const auto& [name, count, records, lists] : tables)
    borrowed.push_back({name, {borrow_arrays(records, lists)}});
  save_options options = options_of(choices, call);
  options.review = calling(review);
  save(path, borrowed, options, metadata);
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<open_file>(module, "File")
      .def(nb::init<const std::string&, const std::optional<schema>&, std::optional<int>,
                    unsigned>(),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), until_interrupted())
      .def("metadata", &open_file::metadata)
      .def("notes", &open_file::notes)
      .def("loose_tensors", &open_file::loose_tensors)
      .def("choose_tensors", &open_file::choose_tensors)
      .def("tables", &open_file::tables)
      .def("read", &open_file::read, nb::arg(), nb::arg().none(), nb::arg());

  module.def("format_names", detail::format_names);
  module.def("output_format", [](const std::string& path, const format_choices& choices) {
    return std::string(detail::format_name(detail::output_format(path, options_of(choices, {}))));
  });
  module.def("save", save_tables, until_interrupted());
  module.def(
      "save_packed",
      [](const std::string& path, const std::string& name, const dynamic_packed& packed,
         const metadata_map& metadata, const format_choices& choices, nb::handle review,
         const work& call) {
        const gpu_scope scope(call.gpu);
        save_options options = options_of(choices, call);
        options.review = calling(review);
        save(path, packed, options, name, metadata);
      },
      until_interrupted());
}

}  // namespace interlane::python
