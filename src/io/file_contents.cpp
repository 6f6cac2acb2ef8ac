#include "interlane/io/contents.hpp"
#include "io/formats.hpp"
#include "io/mtx_header.hpp"
#include "io/ply_header.hpp"
#include "io/sparse_rows.hpp"
#include "io/table_metadata.hpp"

namespace interlane {

std::vector<file_format> file_formats() {
  std::vector<file_format> formats;
  for (const detail::format_traits* traits : detail::all_formats()) formats.push_back(traits->id);
  return formats;
}

std::string to_string(file_format format) { return std::string(detail::format_name(format)); }

std::string to_string(ply_encoding encoding) {
  return std::string(detail::ply_encoding_name(encoding));
}

std::string to_string(matrix_symmetry symmetry) {
  return std::string(detail::symmetry_name(symmetry));
}

std::vector<std::string> file_endings(file_format format) {
  std::vector<std::string> endings(1);
  for (const char next : detail::traits_of(format).endings)
    next == ' ' ? static_cast<void>(endings.emplace_back()) : endings.back().push_back(next);
  return endings;
}

std::size_t table_info::data_bytes() const {
  std::size_t bytes = record ? count * record->size() : 0;
  for (const list_info& list : lists) bytes += list.values * list.type.size;
  return bytes;
}

std::map<std::string, std::string> file_contents::user_metadata() const {
  std::map<std::string, std::string> kept = metadata;
  std::erase_if(kept, [](const auto& entry) {
    const auto own = detail::split_table_key(entry.first);
    return detail::describes_origin(own ? own->second : entry.first);
  });
  return kept;
}

std::vector<std::string> file_contents::comments() const {
  using namespace detail;
  std::vector<std::string> lines = kept_ply_header({{}, metadata}).value_or(ply_header{}).comments;
  const std::string mark(traits_of(format).comment_mark);
  for (const comment_line& line : kept_comments(metadata))
    lines.push_back((mark.empty() ? "#" : mark) + line.text);
  return lines;
}

std::optional<ply_encoding> file_contents::encoding() const {
  const auto header = detail::kept_ply_header({{}, metadata});
  return header ? std::optional(header->encoding) : std::nullopt;
}

std::optional<std::size_t> file_contents::columns() const {
  if (!metadata.contains(detail::columns_key)) return std::nullopt;
  return detail::kept_columns(metadata);
}

}  // namespace interlane
