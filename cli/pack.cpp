#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "commands.hpp"
#include "describe.hpp"
#include "input.hpp"
#include "interlane/io/writer.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

void check_packed_output(const pack_arguments& arguments) {
  const save_options options{.format = choice_named(file_formats(), arguments.output_format)};
  bool fits = false;
  try {
    fits = format_to_save(arguments.output, options) == file_format::safetensors;
  } catch (const argument_error&) {
    fits = false;  // The name tells no format.
  }
  if (!fits) throw usage_error(arguments.output + ": packed records go into a .safetensors file");
  require_writable(arguments.output, options);
}

/// No other reader of the file is left on return, so pack_file() need not copy the rows.
reader input_to_pack(const pack_arguments& arguments) {
  const selection fields = selection_of(arguments.chosen);
  const open_options options{.threads = arguments.threads, .hold_sparse_rows = true};
  return open_input(arguments.input, "", arguments.format, options)
      .select_tables(arguments.tables)
      .select(fields);
}

void report_sliced_ell(const file_contents& written, const pack_arguments& arguments) {
  const std::size_t rows = std::stoull(written.metadata.at("rows"));
  const std::size_t entries = std::stoull(written.metadata.at("entries"));
  const std::size_t stored = std::ranges::find(written.tables, "indices", &table_info::name)->count;
  const double ratio =
      entries == 0 ? 1 : static_cast<double>(stored) / static_cast<double>(entries);
  if (arguments.json) {
    print_json({{"input", arguments.input},
                {"output", written.path},
                {"output_bytes", written.bytes},
                {"records", rows},
                {"entries", entries},
                {"padding_ratio", ratio},
                {"tables", json_tables(written.tables)},
                {"notes", written.notes}});
  } else if (!arguments.quiet) {
    fmt::print("{}: {} rows with {} entries as sliced ELL, {:.2f}x their size; {}\n",
               printable(written.path), rows, entries, ratio, readable_size(written.bytes));
  }
}

void report_packing(const file_contents& written, const pack_arguments& arguments, double seconds) {
  if (arguments.json) {
    json report = {{"input", arguments.input},
                   {"output", written.path},
                   {"device", arguments.device},
                   {"output_bytes", written.bytes},
                   {"seconds", rounded(seconds)}};
    add_totals(report, written.tables);
    report["unsorted_padding_ratio"] =
        overall_ratio(written.tables, &dynamic_packed::unsorted_padding_ratio);
    report["tables"] = json_tables(written.tables);
    report["notes"] = written.notes;
    return print_json(report);
  }
  if (arguments.quiet) return;
  for (const table_info& table : written.tables) {
    if (!table.packed) continue;
    fmt::print(
        "{} with {} entries, {}\n  padding: {:.2f}x the data; {:.2f}x without sorting\n",
        count_of(table.count, table.name.empty() ? "record" : printable(table.name) + " record"),
        entry_count(table), describe_packing(*table.packed), table.packed->padding_ratio(),
        table.packed->unsorted_padding_ratio());
  }
  fmt::print("{}: {} in {:.2f} s\n", printable(written.path), readable_size(written.bytes),
             seconds);
}

}  // namespace

void run_pack(const pack_arguments& arguments) {
  check_packed_output(arguments);
  const device where = arguments.device == "cuda" ? device::cuda : device::cpu;
  if (where == device::cuda) require_cuda();

  const auto start = std::chrono::steady_clock::now();
  const file_contents written = pack_file(
      input_to_pack(arguments), arguments.output,
      {{arguments.lanes, arguments.sort_window, arguments.threads}, where, arguments.sliced_ell});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  print_notes(written.notes);
  arguments.sliced_ell ? report_sliced_ell(written, arguments)
                       : report_packing(written, arguments, elapsed.count());
}

}  // namespace interlane::cli
