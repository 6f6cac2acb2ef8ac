#include <fmt/core.h>

#include <chrono>
#include <cstdio>

#include "commands.hpp"
#include "describe.hpp"
#include "device/cuda.hpp"
#include "io/formats.hpp"
#include "io/mtx_header.hpp"
#include "io/ply_header.hpp"
#include "io/selection.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

using detail::file_format;

/// The arguments, parsed and checked against each other.
struct conversion {
  std::optional<schema> record;
  save_options options;
  file_format to{};
};

conversion parse_conversion(const convert_arguments& arguments) {
  conversion job;
  if (!arguments.record.empty()) job.record = arguments.record;
  if (!arguments.layout.empty()) job.options.layout = arguments.layout;
  job.options.ply_encoding = detail::ply_encoding_named(arguments.ply_encoding);
  job.options.symmetry = *detail::symmetry_named(arguments.symmetry);
  job.options.index_base = arguments.index_base;
  const file_format from = detail::input_format(arguments.input, job.record);
  job.to = detail::output_format(arguments.output, job.options);
  if (job.options.layout) return job;
  if (job.to != file_format::safetensors) {
    job.options.layout = "aos";
  } else if (from != file_format::safetensors) {
    job.options.layout = "columns";
  }
  return job;
}

detail::contents wanted_contents(const detail::source& from, const convert_arguments& arguments,
                                 const std::optional<layout>& rule) {
  try {
    auto wanted = detail::select_contents(from.contents(), arguments.tables, arguments.fields);
    if (rule) detail::set_layout(wanted, *rule);
    return wanted;
  } catch (const argument_error& fault) {
    detail::fail("{}: {}", arguments.input, fault.what());
  }
}

std::string summarize(const detail::contents& written, file_format format) {
  std::vector<std::string> parts;
  for (const detail::table_info& table : written.tables) {
    if (table.empty()) continue;
    std::string& part = parts.emplace_back(
        detail::count_of(table.count, table.name.empty() ? "record" : table.name + " record"));
    // Raw bytes cannot be read again without their description.
    if (format == file_format::raw) part += fmt::format(" of '{}'", table.record->text());
    if (format == file_format::safetensors && table.record) part += " as " + table.layout.text();
  }
  return parts.empty() ? "no records" : detail::join(parts, ", ");
}

}  // namespace

void run_convert(const convert_arguments& arguments) {
  using namespace detail;
  const conversion job = as_usage([&] { return parse_conversion(arguments); });
  const device through = arguments.device == "cuda" ? device::cuda : device::cpu;
  if (through == device::cuda) require_cuda();

  const auto start = std::chrono::steady_clock::now();
  const input_file input(arguments.input);
  output_file output(arguments.output);
  const auto from = open_source(input, job.record, arguments.threads);
  const contents wanted = wanted_contents(*from, arguments, job.options.layout);
  const auto to = open_sink(output, job.to, wanted, job.options);
  {
    progress_bar bar(!arguments.quiet);
    transfer(*from, wanted, *to,
             {.convert = {.threads = arguments.threads},
              .through = through,
              .progress = [&](double fraction) { bar.show(fraction); }});
    output.publish();
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const std::vector<std::string> notes = notes_of(input, output);
  print_notes(notes);
  if (arguments.json) {
    fmt::print(R"({{"input": {}, "output": {}, "format": "{}", "device": "{}", "input_bytes": {}, )"
               R"("output_bytes": {}, "seconds": {:.6f}, {}, "tables": {}, "notes": {}}})"
               "\n",
               json_string(input.path()), json_string(output.path()), format_name(job.to),
               arguments.device, input.size(), output.size(), elapsed.count(),
               json_totals(wanted.tables), json_tables(wanted.tables), json_strings(notes));
  } else if (!arguments.quiet) {
    fmt::print("{}: {}; {} in {:.2f} s\n", printable(output.path()),
               printable(summarize(wanted, job.to)), readable_size(output.size()), elapsed.count());
  }
}

}  // namespace interlane::cli
