#include "subject.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "../commands.hpp"
#include "../input.hpp"
#include "../numbers.hpp"
#include "../terminal.hpp"
#include "base/scanner.hpp"
#include "interlane/advise/header.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace interlane::cli {
namespace {

detail::table_info table_to_advise_on(const subject_arguments& arguments,
                                      std::vector<std::string>& file_notes) {
  using namespace detail;
  load_options options = input_options(arguments.path, arguments.record, arguments.format);
  const input_file file(arguments.path);
  settle_format(file, options);
  const auto opened = open_source(file, options);
  file_notes = file.notes();
  print_notes(file_notes);
  const std::vector<table_info>& tables = opened->contents().tables;
  if (!arguments.table.empty() && index_of(tables, arguments.table) == tables.size()) {
    file.fail("there is no table {}; the tables are {}", quote(arguments.table),
              list_names(names_of(tables)));
  }
  const table_info* chosen = nullptr;
  for (const table_info& table : tables) {
    if (!table.record || (!arguments.table.empty() && table.name != arguments.table)) continue;
    const auto bytes = [](const table_info& each) { return each.count * each.record->size(); };
    if (chosen == nullptr || bytes(table) > bytes(*chosen)) chosen = &table;
  }
  if (chosen == nullptr) {
    file.fail("{} has no fields of fixed size to lay out",
              arguments.table.empty() ? "it" : "table " + quote(arguments.table));
  }
  return *chosen;
}

}  // namespace

advice advice_subject::advice_for(std::size_t records, const std::vector<kernel_pattern>& kernels,
                                  const gpu_model& gpu, bool measure) const {
  const advise_options options{gpu, current, type_name, measure};
  advice ranked = checked([&] { return advise(record, records, kernels, options); });
  ranked.notes.insert(ranked.notes.end(), notes.begin(), notes.end());
  return ranked;
}

advice_subject read_subject(const subject_arguments& arguments) {
  std::optional<schema> record;
  std::optional<layout> current;
  std::optional<std::size_t> count;
  const std::string type_name = arguments.type.empty() ? "Record" : arguments.type;
  as_usage([&] {
    if (!arguments.record.empty()) record = arguments.record;
    if (!arguments.layout.empty()) current = arguments.layout;
    cpp_type("x:u8", "aos", type_name);  // Refuses a name that no type can have.
  });
  if (!arguments.count.empty()) count = whole_number("--count", arguments.count);
  if (count == 0) throw usage_error("--count must be at least 1");

  std::vector<std::string> notes;
  std::vector<std::string> file_notes;
  if (!arguments.header.empty()) {
    const header_record found =
        record_from_header(arguments.header, arguments.type,
                           {arguments.include_folders, arguments.macros, arguments.host_only});
    record = found.record;
    if (!found.missing_lines.empty()) {
      notes.push_back(
          fmt::format("For a container of this record, add after each struct, in its namespace: {}",
                      fmt::join(found.missing_lines, " ")));
    }
  } else if (!arguments.path.empty()) {
    const detail::table_info table = table_to_advise_on(arguments, file_notes);
    record = table.record;
    if (!current) current = table.layout;
    if (!count && table.count > 0) count = table.count;
  }
  if (!record)
    throw usage_error("give the record by --record, by --header and --type, or as a data file");
  return {*record,   current.value_or("aos"), count, type_name, arguments.record.empty(), notes,
          file_notes};
}

std::size_t whole_number(std::string_view option, std::string_view text) {
  if (const auto number = whole_number(text)) return *number;
  throw usage_error(fmt::format("{} is {}; {}", option, detail::excerpt(text), whole_number_hint));
}

std::optional<std::filesystem::path> calibration_path() {
  for (const auto& [variable, file] : {std::pair{"XDG_CONFIG_HOME", "interlane/gpu.json"},
                                       {"HOME", ".config/interlane/gpu.json"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && folder[0] == '/') return std::filesystem::path(folder) / file;
  }
  return std::nullopt;
}

gpu_model chosen_gpu(const std::string& name) {
  if (detail::lower_case(name) == "h100") return gpu_model::h100();
  std::error_code ignored;
  if (name.empty()) {
    const auto saved = calibration_path();
    return saved && std::filesystem::exists(*saved, ignored) ? gpu_model::load(*saved)
                                                             : gpu_model::h100();
  }
  if (name.find_first_of("./") == std::string::npos && !std::filesystem::exists(name, ignored)) {
    throw usage_error(fmt::format(
        "--gpu is {}; it must be h100, or a file that interlane advise --calibrate saved",
        detail::excerpt(name)));
  }
  return gpu_model::load(name);
}

void check_page_path(const std::string& path) {
  const std::string lowered = detail::lower_case(path);
  if (!path.empty() && !lowered.ends_with(".html") && !lowered.ends_with(".htm")) {
    throw usage_error(fmt::format("--html is {}; it must end in .html", detail::quote(path)));
  }
}

void write_page(const std::string& path, std::string_view html) {
  detail::output_file file(path);
  file.append(html);
  file.publish();
}

}  // namespace interlane::cli
