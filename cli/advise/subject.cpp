#include "subject.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "../commands.hpp"
#include "../input.hpp"
#include "../numbers.hpp"
#include "../terminal.hpp"
#include "interlane/advise/header.hpp"

namespace interlane::cli {
namespace {

table_info table_to_advise_on(const subject_arguments& arguments,
                              std::vector<std::string>& file_notes) {
  reader input = open_input(arguments.path, arguments.record, arguments.format);
  if (!arguments.table.empty()) input = input.select_tables({arguments.table});
  const file_contents file = input.contents();
  if (file.obstacle) throw file_error(*file.obstacle);
  file_notes = file.notes;
  print_notes(file_notes);
  const table_info* chosen = nullptr;
  for (const table_info& table : file.tables) {
    if (!table.record) continue;
    const auto bytes = [](const table_info& each) { return each.count * each.record->size(); };
    if (chosen == nullptr || bytes(table) > bytes(*chosen)) chosen = &table;
  }
  if (chosen == nullptr) {
    throw file_error(
        fmt::format("{}: {} has no fields of fixed size to lay out", file.path,
                    arguments.table.empty() ? "it" : "table " + in_quotes(arguments.table)));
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
    const table_info table = table_to_advise_on(arguments, file_notes);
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
  if (const auto number = interlane::whole_number(text)) return *number;
  throw usage_error(fmt::format("{} is {}; {}", option, in_quotes(text), whole_number_hint));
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
  if (lower_case(name) == "h100") return gpu_model::h100();
  std::error_code ignored;
  if (name.empty()) {
    const auto saved = calibration_path();
    return saved && std::filesystem::exists(*saved, ignored) ? gpu_model::load(*saved)
                                                             : gpu_model::h100();
  }
  if (name.find_first_of("./") == std::string::npos && !std::filesystem::exists(name, ignored)) {
    throw usage_error(fmt::format(
        "--gpu is {}; it must be h100, or a file that interlane advise --calibrate saved",
        in_quotes(name)));
  }
  return gpu_model::load(name);
}

void check_page_path(const std::string& path) {
  const std::string lowered = lower_case(path);
  if (!path.empty() && !lowered.ends_with(".html") && !lowered.ends_with(".htm")) {
    throw usage_error(fmt::format("--html is {}; it must end in .html", in_quotes(path)));
  }
}

}  // namespace interlane::cli
