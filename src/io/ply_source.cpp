// Opens a PLY file: reads its header, finds its tables, and judges what follows the last.

#include <algorithm>
#include <utility>

#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/ply_body.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"

namespace interlane::detail {
namespace {

/// The most white space after a binary body that passes for a stray line ending.
constexpr std::size_t max_trailer_bytes = 16;

/// Enough of some data to tell what it is.
constexpr std::size_t sample_bytes = 64 << 10;

bool is_white_space(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

/// Whether it is one byte again and again, text, or text and then such bytes.
bool is_text_or_padding(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of(bytes.back()) + 1);
  return is_utf8(bytes) && std::none_of(bytes.begin(), bytes.end(), [](unsigned char c) {
           return c < ' ' && c != '\t' && c != '\r' && c != '\n';
         });
}

class ply_file final : public source {
 public:
  ply_file(const input_file& file, unsigned threads) : file_(file), threads_(threads) {
    const ply_position body = read_header();
    try {
      find_tables(body);
    } catch (const file_error& fault) {
      if (!went_through_text_mode(body.offset, file.size())) throw;
      fail<file_error>(
          "{}; its data has CR before every LF, as if written or copied in text mode; write or "
          "copy it as binary",
          fault.what());
    }
    if (const auto& lines = header_.unmarked_comments; !lines.empty()) {
      file.note(fmt::format(
          "line {} of the header has no keyword, and is read as a comment{}", lines[0],
          lines.size() > 1 ? fmt::format(" ({} such lines in all)", lines.size()) : ""));
    }
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    const std::size_t index = index_of(contents_.tables, wanted.name);
    const table_info& stored = contents_.tables[index];
    if (!is_text() && stored.lists.empty())
      return read_block(file_, block_of(index), *wanted.record);
    return read_ply_table({file_, header_.elements[index], header_.encoding, starts_[index]},
                          marks_[index], stored, wanted, threads_);
  }

  std::optional<csr_view> mapped(const std::string& table, std::byte* file) const override {
    const std::size_t index = index_of(contents_.tables, table);
    const table_info& stored = contents_.tables[index];
    if (is_text() || !stored.lists.empty() || !stored.record) return std::nullopt;
    return csr_view{view_of_block(block_of(index), file)};
  }

 private:
  /// Of a binary table without lists.
  file_block block_of(std::size_t index) const {
    const table_info& stored = contents_.tables[index];
    const schema record = header_.encoding == ply_encoding::binary_little_endian
                              ? *stored.record
                              : *ply_record(header_.elements[index], header_.encoding);
    return {arrange(record, "aos"), stored.count, {starts_[index].offset}};
  }

  bool is_text() const { return header_.encoding == ply_encoding::ascii; }

  /// Returns where the body starts.
  ply_position read_header() {
    const std::size_t start = text_start(file_);
    for (std::size_t size = 64 << 10; size <= max_header_bytes; size *= 16) {
      const std::string text = file_.read_text(start, size);
      if (auto parsed = parse_ply_header(text, start + text.size() < file_.size())) {
        header_ = std::move(*parsed);
        contents_.metadata[ply_header_key] = text.substr(0, header_.size);
        return {start + header_.size, header_.lines + 1};
      }
    }
    file_.fail("a header takes at most 16 MiB, and there is no end_header line within that");
  }

  void find_tables(ply_position position) {
    for (const ply_element& element : header_.elements) {
      table_info& table = contents_.tables.emplace_back(describe(element));
      starts_.push_back(position);
      marks_.emplace_back();
      if (!table.empty()) position = pass_over({file_, element, header_.encoding, position}, table);
    }
    is_text() ? read_text_trailer(position) : read_binary_trailer(position.offset);
  }

  /// fopen(path, "w") on Windows and Git's autocrlf turn each byte 0x0A of binary data into two.
  bool went_through_text_mode(std::size_t body, std::size_t end) const {
    if (is_text() || header_.newline != "\r\n") return false;
    const std::string data = file_.read_text(body - 1, std::min(end - body + 1, sample_bytes));
    const auto is_bare_feed = [](char before, char c) { return c == '\n' && before != '\r'; };
    return data.find('\n', 1) != std::string::npos &&
           std::adjacent_find(data.begin(), data.end(), is_bare_feed) == data.end();
  }

  static table_info describe(const ply_element& element) {
    table_info table{element.name, element.count,
                     ply_record(element, ply_encoding::binary_little_endian)};
    for (const ply_property& property : element.properties) {
      if (property.length_type)
        table.lists.push_back({property.name, leaf_type::of(property.type)});
    }
    return table;
  }

  ply_position pass_over(const ply_table& stored, table_info& table) {
    const auto walk = [&] {
      return (marks_.back() = walk_ply_table(stored, table.lists)).back().at;
    };
    if (is_text()) return walk();
    std::size_t least = table.record ? table.record->size() : 0;
    for (const ply_property& property : stored.element.properties) {
      if (property.length_type) least += traits_of(*property.length_type).size;
    }
    const std::size_t left = file_.size() - stored.start.offset;
    if (table.count > left / least) {
      file_.fail("{} declares {} of {}{} bytes, but only {} bytes follow {}", table_label(table),
                 count_of(table.count, "record"), table.lists.empty() ? "" : "at least ", least,
                 left,
                 stored.start.offset == starts_[0].offset
                     ? "the header"
                     : fmt::format("its start at byte {}", stored.start.offset));
    }
    if (!table.lists.empty()) return walk();
    return {stored.start.offset + table.count * least, 0};
  }

  void read_text_trailer(ply_position end) const {
    ply_text_decoder in(file_, end, header_.encoding);
    if (!in.at_end()) {
      std::string text = file_.read_text(in.position().offset, 256);
      text.resize(std::min(text.find_first_of("\r\n"), text.size()));
      if (parse_unusual_real<double>(text.substr(0, text.find_first_of(" \t"))))
        refuse_shift(end.offset, in.place());
      file_.note(fmt::format(
          "{}: the text after the last declared record is left out, from {} on; if it holds "
          "records, a count in the header is too low",
          in.place(), excerpt(text)));
    } else if (!is_white_space(file_.read_text(end.offset, sample_bytes)) ||
               file_.read_text(end.offset - 1, 1).starts_with('\0')) {
      // Zeros right after the last value count as blanks of its line.
      file_.note("the padding after the last declared record is left out");
    }
  }

  /// Records are left over. If the count of a table before the last may be the one that is too
  /// low, the later tables may have been read from the wrong lines.
  void refuse_shift(std::size_t end, const std::string& place) const {
    for (std::size_t i = 0; i + 1 < starts_.size() && starts_[i + 1].offset < end; ++i) {
      ply_element one_more = header_.elements[i];
      if (one_more.properties.empty()) continue;
      one_more.count = 1;
      std::vector<list_info> lists = contents_.tables[i].lists;
      try {
        walk_ply_table({file_, one_more, header_.encoding, starts_[i + 1]}, lists);
      } catch (const file_error&) {
        continue;
      }
      file_.fail(
          "{}: there are more records than the header declares, and table {} may be the one that "
          "has more; correct its count or a later one",
          place, excerpt(one_more.name));
    }
  }

  /// Bytes beyond the declared records may also show that the header is wrong, and with it what was
  /// read. So they are passed over only if they are no records, or cannot have shifted any.
  void read_binary_trailer(std::size_t end) {
    const std::size_t size = file_.size() - end;
    const std::string trailer = file_.read_text(end, sample_bytes);
    const bool expanded =
        size > 0 && !starts_.empty() && went_through_text_mode(starts_[0].offset, end);
    if (!expanded && size <= max_trailer_bytes && is_white_space(trailer)) {
      contents_.metadata[ply_header_key] += trailer;
    } else if (!expanded && (is_text_or_padding(trailer) || cannot_shift_records(size))) {
      file_.note(fmt::format(
          "the declared records end at byte {}, and what follows is left out: {} ({}){}", end,
          count_of(size, "byte"), excerpt(trailer),
          cannot_shift_records(size)
              ? ""
              : "; if that is data, the header is wrong, and so are the records"));
    } else {
      file_.fail(
          "the records that the header declares end at byte {}, but the file has {} bytes, and the "
          "rest is not text or padding; check the header's counts, properties and types",
          end, file_.size());
    }
  }

  /// With one table of plain records, a count that is too low shifts nothing. A missing property
  /// does, and would leave the same number of bytes over for each record.
  bool cannot_shift_records(std::size_t extra_bytes) const {
    const auto& tables = contents_.tables;
    const auto is_filled = [](const table_info& table) { return !table.empty(); };
    if (std::count_if(tables.begin(), tables.end(), is_filled) != 1) return false;
    const table_info& only = *std::find_if(tables.begin(), tables.end(), is_filled);
    return only.lists.empty() && extra_bytes % only.count != 0;
  }

  const input_file& file_;
  unsigned threads_;
  ply_header header_;
  std::vector<ply_position> starts_;
  std::vector<std::vector<ply_mark>> marks_;  ///< Of each table that was walked.
};

}  // namespace

std::unique_ptr<source> ply_source(const input_file& file, const load_options& options,
                                   reading /*way*/) {
  return std::make_unique<ply_file>(file, options.threads);
}

}  // namespace interlane::detail
