#include "io/omissions.hpp"

#include "io/formats.hpp"
#include "io/ply_header.hpp"
#include "io/sparse_rows.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "record/leaf_type.hpp"

namespace interlane::detail {
namespace {

std::size_t ply_comment_count(const metadata_map& metadata) {
  const auto header = kept_ply_header({{}, metadata});
  return header ? header->comments.size() : 0;
}

/// Like `the unit "km" of field "x"`. A time's unit is part of its type, which a format holds or
/// refuses.
std::vector<std::string> labels_in(const table_info& table) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& path, const leaf_type& type) {
    for (const auto& [key, value] : type.labels) {
      if (key == label::unit && is_time(type)) continue;
      const std::string noun = key == label::timezone ? "time zone"
                               : key == label::arrow  ? "type"
                                                      : key;
      parts.push_back(fmt::format("the {} {} of field {}", noun, excerpt(value), excerpt(path)));
    }
  };
  if (table.record) for_each_declared_leaf(*table.record, add);
  for (const list_info& list : table.lists) add(list.name, list.type);
  return parts;
}

/// With `own`, the metadata is that of one table among several, of which these formats keep none.
std::vector<std::string> left_out(const format_traits& format, const metadata_map& metadata,
                                  bool own) {
  std::vector<std::string> parts;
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
  for (const table_info& table : data.tables) {
    for (const std::string& part : labels_in(table))
      omit(data.tables.size() > 1 ? fmt::format("{} (of {})", part, table_label(table)) : part);
    // Read with the record that was saved, the file would give other numbers.
    if (!format.holds.schema && table.record && !table.record->is_native())
      omit("a byte order; this one is little-endian, so read it with a little-endian record");
  }
  for (const std::string& part : left_out(format, data.metadata, false)) omit(part);
  for (const auto& [name, metadata] : own_metadata(data.metadata)) {
    for (const std::string& part : left_out(format, metadata, true))
      omit(fmt::format("{} (of {})", part, table_label({name})));
  }

  if (!format.holds.several_tables && data.tables.size() > 1) {
    std::vector<std::string> tables = names_of(data.tables);
    std::erase(tables, only_filled_table(format.name, data).name);
    omit((tables.size() == 1 ? "the empty table " : "the empty tables ") + list_names(tables));
  }
}

}  // namespace interlane::detail
