#include <fmt/core.h>

#include <chrono>

#include "commands.hpp"
#include "describe.hpp"
#include "device/cuda.hpp"
#include "input.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/ragged/sliced_ell.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/origin.hpp"
#include "io/selection.hpp"
#include "io/signatures.hpp"
#include "io/sparse_rows.hpp"
#include "io/text.hpp"
#include "io/transfer.hpp"
#include "ragged/state.hpp"
#include "ragged/table.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

dataset read_for_packing(const detail::input_file& input, load_options options,
                         const pack_arguments& arguments) {
  options.device = arguments.device == "cuda" ? device::cuda : device::cpu;
  options.tables = arguments.tables;
  options.fields = arguments.fields;
  options.threads = arguments.threads;
  settle_format(input, options);
  const auto from = detail::open_source(input, options, detail::reading::whole);
  try {
    return detail::read_dataset(*from, options);
  } catch (const argument_error& fault) {
    detail::fail("{}: {}", input.path(), fault.what());
  }
}

/// What the output holds: each table that has lists is packed, and the others are as they were.
detail::contents pack_tables(const dataset& data, detail::contents all,
                             const pack_arguments& arguments) {
  bool found = false;
  for (detail::table_info& table : all.tables) {
    if (table.lists.empty()) {
      table.layout = "columns";
      continue;
    }
    found = true;
    const dynamic_packed packed =
        pack(data.at(table.name), {arguments.lanes, arguments.sort_window, arguments.threads});
    table = detail::packed_table(table.name, packed.to(device::cpu));
  }
  if (!found) {
    detail::fail(
        "{}: there are no lists to pack; for records of one size, use interlane convert "
        "--layout aosoa",
        arguments.input);
  }
  return all;
}

dataset sliced_ell_tables(const detail::contents& all, detail::output_file& output) {
  const detail::table_info& table = detail::only_filled_table("sliced ELL", all);
  if (!table.packed) detail::fail("{} has no lists", detail::table_label(table));
  const dynamic_packed& packed = *table.packed;
  sliced_ell_options lists{table.lists[0].name, table.lists.size() > 1 ? table.lists[1].name : ""};
  if (lists.values == "indices") std::swap(lists.indices, lists.values);
  if (table.record || table.lists.size() > 2) {
    detail::fail(
        "sliced ELL holds only a list of indices and one of values; choose them with "
        "--fields, such as --fields indices,values");
  }
  sliced_ell matrix = to_sliced_ell(packed, lists);
  const std::vector<std::size_t> order = packed.permutation();
  dynamic_vector rows = detail::make_array(leaf_type::of(scalar::i64), order.size());
  std::copy(order.begin(), order.end(), detail::items_of<std::size_t>(rows));

  dataset data;
  data.tables.push_back({"offsets", std::move(matrix.offsets)});
  data.tables.push_back({"indices", std::move(matrix.indices)});
  data.tables.push_back({"values", std::move(matrix.values)});
  data.tables.push_back({"order", std::move(rows)});
  data.metadata = {
      {"rows", std::to_string(matrix.rows)},
      {"columns", std::to_string(std::max(matrix.columns, detail::kept_columns(all.metadata)))},
      {"entries", std::to_string(matrix.entries)},
      {"slice_size", std::to_string(matrix.slice_size)}};
  for (const auto& [key, value] : all.metadata) {
    if (key == detail::columns_key || key == detail::npy_header_key ||
        key == detail::npy_headers_key)
      continue;
    if (data.metadata.emplace(key, value).first->second != value)
      output.note("sliced ELL gives the metadata " + detail::excerpt(key) + " a value of its own");
  }
  for (const detail::table_info& other : all.tables) {
    if (&other != &table) output.note("sliced ELL has no place for " + detail::table_label(other));
  }
  return data;
}

void write_tables(const detail::source& from, detail::contents& wanted, detail::output_file& output,
                  const pack_arguments& arguments) {
  const trace_range traced("save");
  const auto to = detail::open_sink(output, file_format::safetensors, wanted, {});
  detail::transfer(from, wanted, *to, {.convert = {.threads = arguments.threads}});
  output.publish();
}

void report_sliced_ell(const detail::contents& written, const detail::output_file& output,
                       const std::vector<std::string>& notes, const pack_arguments& arguments) {
  print_notes(notes);
  const std::string& rows = written.metadata.at("rows");
  const std::string& entries = written.metadata.at("entries");
  const double ratio = detail::padding_ratio(
      written.tables[detail::index_of(written.tables, "indices")].count, std::stoull(entries));
  if (arguments.json) {
    print_json({{"input", arguments.input},
                {"output", output.path()},
                {"output_bytes", output.size()},
                {"records", std::stoull(rows)},
                {"entries", std::stoull(entries)},
                {"padding_ratio", ratio},
                {"tables", json_tables(written.tables)},
                {"notes", notes}});
  } else if (!arguments.quiet) {
    fmt::print("{}: {} rows with {} entries as sliced ELL, {:.2f}x their size; {}\n",
               printable(output.path()), rows, entries, ratio, readable_size(output.size()));
  }
}

}  // namespace

void run_pack(const pack_arguments& arguments) {
  using namespace detail;
  const load_options options = input_options(arguments.input, "", arguments.format);
  if ((arguments.output_format.empty()
           ? format_by_ending(arguments.output).ours
           : format_named(arguments.output_format)) != file_format::safetensors) {
    throw usage_error(arguments.output + ": packed records go into a .safetensors file");
  }
  if (arguments.device == "cuda") require_cuda();

  const auto start = std::chrono::steady_clock::now();
  const input_file input(arguments.input);
  output_file output(arguments.output);
  const dataset data = read_for_packing(input, options, arguments);
  const auto from = memory_source(data, nullptr);
  contents packed = pack_tables(data, from->contents(), arguments);
  if (arguments.sliced_ell) {
    // The arrays that are written look nothing like the input's tables, so they cannot be checked.
    keep_tables_of_origin(output, file_format::safetensors, packed);
    const auto arrays = owning_source(sliced_ell_tables(packed, output));
    contents wanted = arrays->contents();
    set_layout(wanted, "columns");
    write_tables(*arrays, wanted, output, arguments);
    return report_sliced_ell(wanted, output, notes_of(input, output), arguments);
  }
  write_tables(*from, packed, output, arguments);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const std::vector<std::string> notes = notes_of(input, output);
  print_notes(notes);
  std::size_t unsorted = 0;
  std::size_t useful = 0;
  std::string lines;
  for (const table_info& table : packed.tables) {
    if (!table.packed) continue;
    const packed_state& state = state_of(*table.packed);
    const std::size_t bytes = unsorted_bytes(state);
    unsorted += bytes;
    useful += state.useful_bytes();
    lines += fmt::format(
        "{} with {} entries, {}\n  padding: {:.2f}x the data; {:.2f}x without sorting\n",
        count_of(table.count, table.name.empty() ? "record" : printable(table.name) + " record"),
        entry_count(table), describe_packing(*table.packed), table.packed->padding_ratio(),
        padding_ratio(bytes, state.useful_bytes()));
  }
  if (arguments.json) {
    json report = {{"input", input.path()},
                   {"output", output.path()},
                   {"device", arguments.device},
                   {"output_bytes", output.size()},
                   {"seconds", rounded(elapsed.count())}};
    add_totals(report, packed.tables);
    report["unsorted_padding_ratio"] = padding_ratio(unsorted, useful);
    report["tables"] = json_tables(packed.tables);
    report["notes"] = notes;
    print_json(report);
  } else if (!arguments.quiet) {
    fmt::print("{}{}: {} in {:.2f} s\n", lines, printable(output.path()),
               readable_size(output.size()), elapsed.count());
  }
}

}  // namespace interlane::cli
