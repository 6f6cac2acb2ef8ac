#include "interlane/io/file.hpp"

#include "device/cuda.hpp"
#include "interlane/base/trace.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/selection.hpp"
#include "io/signatures.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"

namespace interlane {
namespace detail {

std::vector<std::string> save_source(const std::string& path, const source& from,
                                     const save_options& options, const note_reader& review) {
  const trace_range traced("save");
  const file_format format = output_format(path, options);
  contents data = from.contents();
  if (options.layout) set_layout(data, *options.layout);
  output_file file(path);
  const auto to = open_sink(file, format, data, options);
  transfer(from, data, *to, {.convert = {.threads = options.threads, .stream = options.stream}});
  file.publish(review);
  return file.notes();
}

std::vector<std::string> save_packed(const std::string& path, const std::string& name,
                                     const dynamic_packed& packed,
                                     const std::map<std::string, std::string>& metadata,
                                     const save_options& options, const note_reader& review) {
  if (!packed.schema() && packed.lists().empty()) fail("{}: nothing has been packed", path);
  if (output_format(path, options) != file_format::safetensors) {
    dataset data{.tables = {}, .metadata = metadata};
    data.tables.push_back(unpack(packed, {.threads = options.threads}));
    data.tables[0].name = name;
    return save_source(path, *memory_source(data, options.stream), options, review);
  }
  if (options.layout) fail("{}: packed records have no choice of layout", path);
  const trace_range traced("save");
  contents data{{packed_table(name, packed)}, metadata};
  check_contents(data);
  output_file file(path);
  open_sink(file, file_format::safetensors, data, options)->finish();
  file.publish(review);
  return file.notes();
}

dataset read_dataset(source& from, const load_options& options) {
  const trace_range traced("load");
  const bool as_it_is = options.tables.empty() && options.fields.empty() && !options.layout &&
                        options.device == device::cpu;
  if (std::optional<dataset> whole = as_it_is ? from.release() : std::nullopt)
    return *std::move(whole);
  contents wanted = select_contents(from.contents(), options.tables, options.fields);
  if (options.layout) set_layout(wanted, *options.layout);
  dataset data = allocate_dataset(wanted, options.device);
  transfer(from, wanted, *memory_sink(data, wanted), {.convert = {.threads = options.threads}});
  if (options.device == device::cuda) synchronize(nullptr);
  return data;
}

}  // namespace detail

dataset load(const std::filesystem::path& path, const load_options& options) {
  using namespace detail;
  if (options.device == device::cuda) require_cuda();
  const input_file file(path.string());
  dataset data = read_dataset(*open_source(file, options, reading::whole), options);
  data.notes = file.notes();
  return data;
}

std::vector<std::string> save(const std::filesystem::path& path, const dataset& data,
                              const save_options& options) {
  return detail::save_source(path.string(), *detail::memory_source(data, options.stream), options);
}

std::vector<std::string> save(const std::filesystem::path& path, const dynamic_view& records,
                              const save_options& options) {
  const auto from = detail::memory_source({{"", records.size(), {records}}}, {}, options.stream);
  return detail::save_source(path.string(), *from, options);
}

std::vector<std::string> save(const std::filesystem::path& path, const dynamic_packed& packed,
                              const save_options& options) {
  return detail::save_packed(path.string(), "", packed, {}, options);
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
