#include "io/origin.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <set>
#include <span>

#include "io/formats.hpp"
#include "io/signatures.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

/// A ring of the newest marks. It has no lock, so a fork cannot leave one held.
std::array<std::atomic<std::size_t>, 16384> remembered_marks;
std::atomic<std::size_t> marks_made = 0;

/// One hash outlasts the file's replacement, and the other its renaming. The latter includes the
/// time, since a deleted file's number is soon given to another.
std::array<std::size_t, 2> marks_of(const std::string& path, const struct stat& status) {
  const std::hash<std::string> hash;
  std::error_code missing;
  return {hash(std::filesystem::canonical(path, missing).string()),
          hash(fmt::format("{} {} {} {}", status.st_dev, status.st_ino, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec))};
}

bool was_read(const std::string& path) {
  const auto known =
      std::span(remembered_marks).first(std::min(marks_made.load(), remembered_marks.size()));
  struct stat status{};
  if (known.empty() || stat(path.c_str(), &status) != 0) return false;
  const auto marks = marks_of(path, status);
  return std::find_first_of(known.begin(), known.end(), marks.begin(), marks.end()) != known.end();
}

struct present_file {
  std::vector<table_info> tables;
  std::vector<tensor_info> loose_tensors;
};

/// Empty if the file has become one that we cannot read.
present_file look_into(const std::string& path) {
  try {
    const input_file file(path);
    const auto opened = inspect_source(file, {.format = format_by_content(file).ours});
    const std::vector<std::string> names = opened->loose_tensors();
    const std::set<std::string_view> loose(names.begin(), names.end());
    std::vector<tensor_info> tensors = opened->tensors();
    std::erase_if(tensors, [&](const tensor_info& held) { return !loose.contains(held.name); });
    return {opened->contents().tables, std::move(tensors)};
  } catch (const error&) {
    return {};
  }
}

std::vector<std::string> fields_and_lists(const table_info& table) {
  std::vector<std::string> names = names_of(table.lists);
  if (table.record) {
    for (const field& member : table.record->fields()) names.push_back(member.name);
  }
  return names;
}

/// What the tables to be saved have in common with those of the file.
class likeness {
 public:
  likeness(const contents& data, const present_file& present) {
    for (const table_info& table : data.tables) {
      counts_by_name_.emplace(table.name, table.count);
      for (const std::string& name : fields_and_lists(table)) {
        fields_.insert(name);
        fields_by_name_.emplace(table.name, name);
        fields_by_count_.emplace(table.count, name);
      }
    }
    for (const table_info& table : present.tables)
      compare(table.name, table.count, fields_and_lists(table));
    // Such tensors are read as the fields of a table without a name.
    for (const tensor_info& held : present.loose_tensors) {
      if (!held.shape.empty()) compare("", held.shape[0], {held.name});
    }
  }

  bool saves_field(const std::string& name) const { return fields_.contains(name); }
  bool shares_a_field() const { return shares_a_field_; }
  bool shares_two_traits() const { return shares_two_traits_; }

 private:
  void compare(const std::string& table, std::size_t count,
               const std::vector<std::string>& fields) {
    shares_two_traits_ |= counts_by_name_.contains({table, count});
    for (const std::string& name : fields) {
      shares_a_field_ |= saves_field(name);
      shares_two_traits_ |=
          fields_by_name_.contains({table, name}) || fields_by_count_.contains({count, name});
    }
  }

  std::set<std::string> fields_;
  std::set<std::pair<std::string, std::size_t>> counts_by_name_;
  std::set<std::pair<std::string, std::string>> fields_by_name_;
  std::set<std::pair<std::size_t, std::string>> fields_by_count_;
  bool shares_a_field_ = false;
  bool shares_two_traits_ = false;
};

/// The indices of the file's tables that `data` has neither by name nor under a new name.
std::vector<std::size_t> missing_tables(const std::vector<table_info>& present,
                                        const contents& data, file_format format) {
  std::set<std::string> unsaved;
  for (const table_info& table : present) unsaved.insert(table.name);
  std::multiset<std::pair<std::size_t, std::vector<std::string>>> newly_named;
  for (const table_info& table : data.tables) {
    const std::string name(table.name.empty() ? traits_of(format).name_for_unnamed_table
                                              : table.name);
    if (unsaved.erase(name) == 0) newly_named.emplace(table.count, fields_and_lists(table));
  }
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < present.size(); ++i) {
    if (unsaved.contains(present[i].name) &&
        !newly_named.extract({present[i].count, fields_and_lists(present[i])})) {
      missing.push_back(i);
    }
  }
  return missing;
}

}  // namespace

void remember_origin(const input_file& file) {
  for (const std::size_t mark : marks_of(file.path(), file.status()))
    remembered_marks[marks_made++ % remembered_marks.size()] = mark;
}

void keep_tables_of_origin(output_file& file, file_format format, contents& data) {
  if (!was_read(file.path())) return;
  present_file present = look_into(file.path());
  const likeness like(data, present);
  const bool from_there = like.shares_two_traits();
  const auto lose = [&](std::string_view noun, const std::vector<std::string>& names) {
    if (names.empty()) return;
    const std::string lost =
        fmt::format("{}{} {}", noun, names.size() == 1 ? "" : "s", list_names(names));
    if (from_there) {
      fail(
          "{}: the records seem to come from this file, and saving them over it would lose its {}; "
          "save every {}, or write another file",
          file.path(), lost, noun);
    }
    if (like.shares_a_field())
      file.note(fmt::format("{}: the old file's {} not kept", file.path(),
                            lost + (names.size() == 1 ? " is" : " are")));
  };

  std::vector<std::string> tensors = names_of(present.loose_tensors);
  std::erase_if(tensors, [&](const std::string& name) { return like.saves_field(name); });
  lose("tensor", tensors);
  if (present.tables.size() <= 1) return;
  std::vector<std::string> tables;
  for (const std::size_t index : missing_tables(present.tables, data, format)) {
    table_info& table = present.tables[index];
    if (!table.empty()) {
      tables.push_back(table.name);
    } else if (from_there) {
      table.packed.reset();
      const auto place = static_cast<std::ptrdiff_t>(std::min(index, data.tables.size()));
      data.tables.insert(data.tables.begin() + place, std::move(table));
    }
  }
  lose("table", tables);
}

}  // namespace interlane::detail
