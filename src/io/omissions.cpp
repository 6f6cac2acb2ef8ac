#include "io/omissions.hpp"

#include <set>

#include "io/formats.hpp"
#include "io/ply_header.hpp"
#include "io/sparse_rows.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

using metadata_map = std::map<std::string, std::string>;

std::size_t ply_comment_count(const metadata_map& metadata) {
  const auto header = kept_ply_header({{}, metadata});
  return header ? header->comments.size() : 0;
}

/// The paths of the leaves and lists that are written.
std::set<std::string> written_paths(const contents& data) {
  std::set<std::string> paths;
  for (const table_info& table : data.tables) {
    for (const list_info& list : table.lists) paths.insert(list.name);
    if (!table.record) continue;
    for (const leaf& value : table.record->leaves())
      paths.insert({value.name, without_indices(value.name)});
  }
  return paths;
}

/// Like `the unit "km" of field "x"`, for the fields that are written.
std::vector<std::string> meanings_in(const std::string& text, const std::set<std::string>& paths) {
  check_json_size(text, meanings_key);
  const json_document parsed(text);
  const auto* fields = parsed.fault() ? nullptr : parsed.root().as<json_value::object>();
  if (fields == nullptr) return {"units and time zones"};
  std::vector<std::string> parts;
  for (const auto& [path, meaning] : *fields) {
    const auto* entries = meaning->as<json_value::object>();
    if (entries == nullptr || !paths.contains(path)) continue;
    for (const auto& [kind, value] : *entries) {
      if (!value->as<std::string>()) continue;
      parts.push_back(fmt::format("the {} {} of field {}",
                                  kind == "unit"       ? "unit"
                                  : kind == "timezone" ? "time zone"
                                                       : "type",
                                  excerpt(*value->as<std::string>()), excerpt(path)));
    }
  }
  return parts;
}

/// `own` says that the metadata is that of one table among several, which no writer looks at.
std::vector<std::string> left_out(const format_traits& format, const metadata_map& metadata,
                                  bool own, const std::set<std::string>& paths) {
  std::vector<std::string> parts;
  if (const auto meanings = metadata.find(meanings_key); meanings != metadata.end())
    parts = meanings_in(meanings->second, paths);
  std::vector<std::string> keys;
  for (const auto& [key, value] : metadata) {
    if (!describes_origin(key) && !split_table_key(key)) keys.push_back(key);
  }
  if (!keys.empty()) parts.push_back("the metadata " + list_names(keys));
  if (own || format.comment_mark.empty()) {
    if (const auto comments = kept_comments(metadata); !comments.empty())
      parts.push_back(count_of(comments.size(), "comment line"));
  }
  if (!format.holds.matrix_width && metadata.contains(columns_key))
    parts.push_back(fmt::format("the matrix's width of {}", kept_columns(metadata)));
  if (own || !format.holds.ply_comments) {
    if (const std::size_t comments = ply_comment_count(metadata); comments > 0)
      parts.push_back((own ? "a second PLY's " : "the PLY's ") + count_of(comments, "comment"));
  }
  return parts;
}

}  // namespace

void note_omissions(output_file& file, const format_traits& format, const contents& data) {
  if (format.holds.any_metadata) return;
  const auto omit = [&](const std::string& what) {
    file.note(fmt::format("{} files have no place for {}", format.name, what));
  };
  std::map<std::string, metadata_map> by_table;
  for (const auto& [key, value] : data.metadata) {
    if (const auto own = split_table_key(key)) by_table[own->first][own->second] = value;
  }
  const bool may_have_meanings = !by_table.empty() || data.metadata.contains(meanings_key);
  const auto paths = may_have_meanings ? written_paths(data) : std::set<std::string>();
  for (const std::string& part : left_out(format, data.metadata, false, paths)) omit(part);
  for (const auto& [name, metadata] : by_table) {
    for (const std::string& part : left_out(format, metadata, true, paths))
      omit(fmt::format("{} (of {})", part, table_label({name})));
  }

  if (!format.holds.several_tables && data.tables.size() > 1) {
    std::vector<std::string> tables = names_of(data.tables);
    std::erase(tables, only_filled_table(format.name, data).name);
    omit((tables.size() == 1 ? "the empty table " : "the empty tables ") + list_names(tables));
  }
}

}  // namespace interlane::detail
