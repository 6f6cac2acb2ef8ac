#include <fmt/core.h>

#include <chrono>
#include <cstdio>

#include "commands.hpp"
#include "describe.hpp"
#include "device/cuda.hpp"
#include "input.hpp"
#include "interlane/base/trace.hpp"
#include "io/formats.hpp"
#include "io/mtx_header.hpp"
#include "io/ply_header.hpp"
#include "io/selection.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

save_options output_options(const convert_arguments& arguments) {
  save_options options{.ply_encoding = detail::ply_encoding_named(arguments.ply_encoding),
                       .symmetry = *detail::symmetry_named(arguments.symmetry),
                       .index_base = arguments.index_base,
                       .format = detail::format_named(arguments.output_format)};
  if (!arguments.layout.empty()) options.layout = arguments.layout;
  options.format = detail::output_format(arguments.output, options);
  return options;
}

/// Nothing keeps each table's own.
std::optional<layout> default_layout(file_format from, file_format to) {
  if (!detail::traits_of(to).takes.layout) return "aos";
  return detail::traits_of(from).takes.layout ? std::nullopt : std::optional<layout>("columns");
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
    if (detail::traits_of(format).takes.layout && table.record)
      part += " as " + table.layout.text();
  }
  return parts.empty() ? "no records" : detail::join(parts, ", ");
}

}  // namespace

void run_convert(const convert_arguments& arguments) {
  using namespace detail;
  load_options reading_options = input_options(arguments.input, arguments.record, arguments.format);
  reading_options.fields = arguments.fields;
  reading_options.threads = arguments.threads;
  save_options options = as_usage([&] { return output_options(arguments); });
  const file_format format = *options.format;
  const device through = arguments.device == "cuda" ? device::cuda : device::cpu;
  if (through == device::cuda) require_cuda();

  const auto start = std::chrono::steady_clock::now();
  const input_file input(arguments.input);
  const file_format read_as = settle_format(input, reading_options);
  if (!options.layout) options.layout = default_layout(read_as, format);
  output_file output(arguments.output);
  const auto from = open_source(input, reading_options);
  contents wanted = wanted_contents(*from, arguments, options.layout);
  const auto to = open_sink(output, format, wanted, options);
  {
    const trace_range traced("save");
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
    json report = {{"input", input.path()},
                   {"output", output.path()},
                   {"format", format_name(format)},
                   {"device", arguments.device},
                   {"input_bytes", input.size()},
                   {"output_bytes", output.size()},
                   {"seconds", rounded(elapsed.count())}};
    add_totals(report, wanted.tables);
    report["tables"] = json_tables(wanted.tables);
    report["notes"] = notes;
    print_json(report);
  } else if (!arguments.quiet) {
    fmt::print("{}: {}; {} in {:.2f} s\n", printable(output.path()),
               printable(summarize(wanted, format)), readable_size(output.size()), elapsed.count());
  }
}

}  // namespace interlane::cli
