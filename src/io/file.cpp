#include "interlane/io/file.hpp"

#include "interlane/base/trace.hpp"
#include "interlane/io/reader.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/saving.hpp"
#include "io/signatures.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"

namespace interlane {
namespace {

std::vector<std::string> save_source(const std::filesystem::path& path, detail::shared_source from,
                                     const save_options& options,
                                     std::span<const table_view> borrowed = {}) {
  detail::file_in_progress file(path.string(), options);
  for (const table_view& rows : borrowed) {
    if (!rows.null_masks.empty()) {
      detail::fail("{}: field {} has nulls; read it with a selection that has `missing`",
                   path.string(), detail::excerpt(rows.null_masks[0].from));
    }
    for (const auto& [name, words] : rows.vocabularies)
      file.output().note("the codes are saved without the vocabulary of " + detail::excerpt(name));
  }
  from =
      detail::with_fields_to_save(std::move(from), options.fields, file.format(), options.stream);
  file.fill(*from, from->contents());
  return file.publish().notes;
}

}  // namespace

dataset load(const std::filesystem::path& path, const load_options& options) {
  if (options.device == device::cuda) require_cuda();
  reader file(path, {options.record, options.format, options.threads, /*hold_sparse_rows=*/true});
  file = file.select_tables(options.tables).select(options.fields);
  return std::move(file).read({options.layout, options.device});
}

file_format format_to_save(const std::filesystem::path& path, const save_options& options) {
  return detail::output_format(path.string(), options);
}

std::vector<std::string> save(const std::filesystem::path& path, const dataset& data,
                              const save_options& options) {
  return save_source(path, detail::memory_source(data, options.stream), options);
}

std::vector<std::string> save(const std::filesystem::path& path,
                              const std::vector<table_view>& tables, const save_options& options,
                              const std::map<std::string, std::string>& metadata) {
  std::vector<detail::table_metadata> own;
  own.reserve(tables.size());
  for (const table_view& rows : tables) own.push_back({rows.name, rows.metadata});
  std::map<std::string, std::string> joined = detail::join_metadata(own);
  joined.insert(metadata.begin(), metadata.end());
  return save_source(path, detail::memory_source(tables, std::move(joined), options.stream),
                     options, tables);
}

std::vector<std::string> save(const std::filesystem::path& path, const table_view& rows,
                              const save_options& options) {
  return save(path, std::vector{rows}, options);
}

std::vector<std::string> save(const std::filesystem::path& path, const dynamic_view& records,
                              const save_options& options) {
  return save(path, table_view{.batches = {csr_view{records}}}, options);
}

std::vector<std::string> save(const std::filesystem::path& path, const dynamic_packed& packed,
                              const save_options& options, const std::string& name,
                              const std::map<std::string, std::string>& metadata) {
  using namespace detail;
  if (!packed.schema() && packed.lists().empty())
    fail("{}: nothing has been packed", path.string());
  if (format_to_save(path, options) != file_format::safetensors) {
    table_view rows = share(unpack(packed, {.threads = options.threads}));
    rows.name = name;
    return save(path, std::vector{rows}, options, metadata);
  }
  if (options.layout) fail("{}: packed records have no choice of layout", path.string());
  if (!options.fields.empty())
    fail("{}: packed records are saved whole; select the fields before packing", path.string());
  const trace_range traced("save");
  contents data{{packed_table(name, packed)}, metadata};
  check_contents(data);
  file_in_progress file(path.string(), options);
  file.begin(std::move(data)).finish();
  return file.publish().notes;
}

dynamic_packed load_packed(const std::filesystem::path& path, const load_packed_options& options) {
  using namespace detail;
  if (options.device == device::cuda) require_cuda();
  const input_file file(path.string());
  std::vector<table_info> tables =
      inspect_source(file, {.format = format_by_content(file).ours})->contents().tables;
  std::erase_if(tables, [](const table_info& held) { return !held.packed; });
  if (tables.empty()) fail("{}: no table is packed; load() it, then pack() it", file.path());
  const std::size_t index =
      options.table.empty() && tables.size() == 1 ? 0 : index_of(tables, options.table);
  if (index == tables.size()) {
    fail("{}: name one of its packed tables, which are {}", file.path(),
         list_names(names_of(tables)));
  }
  return tables[index].packed->to(options.device);
}

}  // namespace interlane
