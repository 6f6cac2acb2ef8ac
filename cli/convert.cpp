#include <fmt/format.h>

#include <array>
#include <chrono>

#include "commands.hpp"
#include "describe.hpp"
#include "input.hpp"
#include "interlane/io/writer.hpp"
#include "numbers.hpp"
#include "terminal.hpp"

namespace interlane::cli {
namespace {

save_options output_options(const convert_arguments& arguments) {
  save_options options{.ply_encoding = choice_named(ply_encodings, arguments.ply_encoding),
                       .symmetry = *choice_named(matrix_symmetries, arguments.symmetry),
                       .threads = arguments.threads,
                       .index_base = arguments.index_base,
                       .format = choice_named(file_formats(), arguments.output_format),
                       .fields = selection_of(arguments.chosen)};
  if (!arguments.layout.empty()) options.layout = arguments.layout;
  options.format = format_to_save(arguments.output, options);
  return options;
}

/// One end of `--rows`. A negative one counts from the last record.
struct row_bound {
  std::size_t distance;
  bool is_from_end;

  std::size_t among(std::size_t count) const {
    const std::size_t steps = std::min(distance, count);
    return is_from_end ? count - steps : steps;
  }
};

std::array<row_bound, 2> row_range(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto bound = [&](std::string_view part, bool is_end) {
    const bool is_negative = part.starts_with('-');
    const auto number = part.empty() ? 0 : whole_number(std::string(part.substr(is_negative)));
    if (!number || colon == std::string_view::npos)
      throw usage_error("--rows: give two whole numbers as A:B, where either may be left out");
    return row_bound{*number, part.empty() ? is_end : is_negative && *number > 0};
  };
  return {bound(text.substr(0, colon), false), bound(text.substr(colon + 1), true)};
}

reader rows_of(const reader& all, const std::array<row_bound, 2>& range) {
  const reader one = all.slice(0, SIZE_MAX);
  const std::size_t count = one.contents().tables[0].count;
  const std::size_t first = range[0].among(count);
  return one.slice(first, std::max(range[1].among(count), first) - first);
}

std::string summarize(const file_contents& written) {
  std::vector<std::string> parts;
  for (const table_info& table : written.tables) {
    if (table.empty()) continue;
    std::string& part = parts.emplace_back(
        count_of(table.count, table.name.empty() ? "record" : table.name + " record"));
    // Raw bytes cannot be read again without their description.
    if (written.format == file_format::raw) part += fmt::format(" of '{}'", table.record->text());
    if (written.format == file_format::safetensors && table.record)
      part += " as " + table.layout.text();
  }
  return parts.empty() ? "no records" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void run_convert(const convert_arguments& arguments) {
  save_options options = as_usage([&] { return output_options(arguments); });
  const auto range = row_range(arguments.rows.empty() ? ":" : arguments.rows);
  const device through = arguments.device == "cuda" ? device::cuda : device::cpu;
  if (through == device::cuda) require_cuda();

  const auto start = std::chrono::steady_clock::now();
  require_writable(arguments.output, options);
  std::size_t input_bytes = 0;
  const auto open = [&](const std::string& path) {
    const reader file =
        open_input(path, arguments.record, arguments.format, {.threads = arguments.threads});
    input_bytes += file.contents().bytes;
    return file.select_tables(arguments.tables);
  };
  reader input = open(arguments.input);
  for (const std::string& path : arguments.appended) input = input.followed_by(open(path));
  if (!arguments.rows.empty()) input = rows_of(input, range);
  const file_contents written = [&] {
    progress_bar bar(!arguments.quiet);
    options.progress = [&](double fraction) { bar.show(fraction); };
    return convert_file(input, arguments.output, options, through);
  }();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  print_notes(written.notes);
  if (arguments.json) {
    json report = {{"input", arguments.input},
                   {"output", written.path},
                   {"format", to_string(written.format)},
                   {"device", arguments.device},
                   {"input_bytes", input_bytes},
                   {"output_bytes", written.bytes},
                   {"seconds", rounded(elapsed.count())}};
    add_totals(report, written.tables);
    report["tables"] = json_tables(written.tables);
    report["notes"] = written.notes;
    print_json(report);
  } else if (!arguments.quiet) {
    fmt::print("{}: {}; {} in {:.2f} s\n", printable(written.path), printable(summarize(written)),
               readable_size(written.bytes), elapsed.count());
  }
}

}  // namespace interlane::cli
