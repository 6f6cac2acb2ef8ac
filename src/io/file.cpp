#include "interlane/io/file.hpp"

#include "device/cuda.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/selection.hpp"
#include "io/transfer.hpp"

namespace interlane {
namespace detail {
namespace {

void save_source(const std::string& path, const source& from, const save_options& options) {
  const file_format format = output_format(path, options);
  contents data = from.contents();
  if (options.layout) set_layout(data, *options.layout);
  output_file file(path);
  transfer(from, data, *open_sink(file, format, data, options),
           {.convert = {.threads = options.threads, .stream = options.stream}});
  file.publish();
}

}  // namespace
}  // namespace detail

dataset load(const std::filesystem::path& path, const load_options& options) {
  using namespace detail;
  if (options.device == device::cuda) require_cuda();
  const input_file file(path.string());
  const auto from = open_source(file, options.record);
  contents wanted = select_contents(from->contents(), options.tables, options.fields);
  if (options.layout) set_layout(wanted, *options.layout);
  dataset data = allocate_dataset(wanted, options.device);
  transfer(*from, wanted, *memory_sink(data, wanted), {.convert = {.threads = options.threads}});
  if (options.device == device::cuda) synchronize(nullptr);
  return data;
}

void save(const std::filesystem::path& path, const dataset& data, const save_options& options) {
  detail::save_source(path.string(), *detail::memory_source(data, options.stream), options);
}

void save(const std::filesystem::path& path, const dynamic_view& records,
          const save_options& options) {
  detail::save_source(path.string(), *detail::memory_source(records), options);
}

}  // namespace interlane
