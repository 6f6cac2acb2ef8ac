#include "io/origin.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "io/formats.hpp"
#include "io/safetensors_header.hpp"
#include "io/signatures.hpp"
#include "io/text.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

/// Hashed, so that a pickle of the records tells nothing of the user's folders.
std::string mark_of(const std::string& identity) {
  return fmt::format("{:016x}", std::hash<std::string>()(identity));
}

std::string mark_of_path(const std::string& path) {
  std::error_code missing;
  return mark_of(std::filesystem::canonical(path, missing).string());
}

/// With its time, since a deleted file's number is soon given to another.
std::string mark_of_file(const struct stat& status) {
  return mark_of(fmt::format("{} {} {} {}", status.st_dev, status.st_ino, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec));
}

bool is_marked(const std::string& path, const std::string& marks) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 &&
         (marks.find(mark_of_path(path)) != std::string::npos ||
          marks.find(mark_of_file(status)) != std::string::npos);
}

struct present_file {
  std::vector<table_info> tables;
  std::vector<std::string> loose_tensors;
};

/// Empty if the file has become one that we cannot read.
present_file look_into(const std::string& path) {
  try {
    const input_file file(path);
    const auto opened = inspect_source(file, {.format = format_by_content(file).ours});
    return {opened->contents().tables, opened->loose_tensors()};
  } catch (const error&) {
    return {};
  }
}

void refuse_to_lose(std::string_view noun, const std::vector<std::string>& names) {
  if (names.empty()) return;
  fail(
      "the records came from this file, and saving them over it would lose its {0}{1} {2}; save "
      "every {0}, or write another file",
      noun, names.size() == 1 ? "" : "s", list_names(names));
}

}  // namespace

std::string origin_marks(const input_file& file) {
  return mark_of_path(file.path()) + ' ' + mark_of_file(file.status());
}

void keep_tables_of_origin(const std::string& path, file_format format, contents& data) {
  const auto marks = data.metadata.extract(origin_key);
  if (!marks || !is_marked(path, marks.mapped())) return;
  auto [present, tensors] = look_into(path);
  for (const table_info& table : data.tables) {
    if (table.record)
      std::erase_if(tensors, [&](const std::string& name) {
        return find_field(*table.record, name).has_value();
      });
  }
  refuse_to_lose("tensor", tensors);
  if (present.size() <= 1) return;
  std::set<std::string> saved;
  for (const table_info& table : data.tables)
    saved.insert(table.name.empty() && format == file_format::ply ? "vertex" : table.name);
  std::vector<std::string> lost;
  std::size_t place = 0;
  for (table_info& table : present) {
    if (saved.contains(table.name)) {
      place = std::min(place + 1, data.tables.size());
    } else if (table.empty()) {
      table.packed.reset();
      data.tables.insert(data.tables.begin() + static_cast<std::ptrdiff_t>(place++),
                         std::move(table));
    } else {
      lost.push_back(table.name);
    }
  }
  refuse_to_lose("table", lost);
}

void keep_tables_beside(const std::string& path, const dynamic_packed& packed) {
  std::vector<stored_table> tables;
  try {
    if (access(path.c_str(), F_OK) != 0) return;
    tables = read_safetensors_header(input_file(path)).tables.value_or(tables);
  } catch (const error&) {
    return;
  }
  const auto same = std::find_if(tables.begin(), tables.end(), [&](const stored_table& table) {
    return table.packed && table.count == packed.size() &&
           table.record == (packed.schema() ? packed.schema()->text() : "") &&
           names_of(table.lists) == names_of(packed.lists());
  });
  if (same == tables.end()) return;
  tables.erase(same);
  refuse_to_lose("table", names_of(tables));
}

}  // namespace interlane::detail
