// A table with lists, or in text, has no fixed stride. Opening the file walks such tables once, to
// find where each starts and how many values its lists have. Reading walks them again.

#include <algorithm>
#include <type_traits>
#include <utility>

#include "convert/cpu/column_change.hpp"
#include "device/host_memory.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/ply_decoders.hpp"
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

struct ply_table {
  const input_file& file;
  const ply_element& element;
  ply_encoding encoding;
  ply_position start;

  /// Runs `action`, and turns a decoder's fault into an error that gives the place.
  template <class Decoder, class Action>
  void locate_faults(const Decoder& in, const std::size_t& record, const Action& action) const {
    try {
      action();
    } catch (const ply_fault& fault) {
      file.fail("{}, in record {} of {} of table {}: {}", in.place(), record + 1, element.count,
                excerpt(element.name), fault.what());
    }
  }
};

template <class Decoder>
class ply_reader final : public table_reader {
 public:
  ply_reader(const ply_table& table, const table_info& stored, const table_info& wanted)
      : table_(table),
        in_(table.file, table.start, table.encoding),
        runs_(ply_runs(table.element)),
        lists_(stored.lists.size()),
        record_bytes_(stored.record ? stored.record->size() : 0),
        batch_bytes_(batch_bytes_with(wanted.lists.size())),
        capacity_(batch_capacity(record_bytes_ + lists_.size() * sizeof(std::size_t), stored.count,
                                 batch_bytes_)) {
    if (stored.record)
      records_.emplace(*ply_record(table.element, table.encoding), "aos", capacity_);
    // Each record writes to every list's lengths. As one block they get huge pages, and as an odd
    // number of words apart they do not crowd a few sets of the cache.
    const std::size_t pitch = capacity_ | 1;
    lengths_ =
        allocate_host(wanted.lists.size() * pitch * sizeof(std::size_t), alignof(std::size_t));
    auto* lengths = reinterpret_cast<std::size_t*>(lengths_.get());
    for (const list_info& list : wanted.lists) {
      wanted_.push_back(&lists_[index_of(stored.lists, list.name)]);
      wanted_.back()->lengths = std::exchange(lengths, lengths + pitch);
    }
  }

  batch next(std::size_t most) override {
    for (list_buffer& list : lists_) list.clear();
    buffered_ = 0;
    batch read;
    table_.locate_faults(in_, done_, [&] {
      for (; read.count < std::min(most, capacity_) && buffered_ < batch_bytes_; ++done_) {
        read_record(read.count++);
      }
    });
    note_oddities_at_end();
    if (records_) read.records = records_->view().slice(0, read.count);
    for (list_buffer* list : wanted_) {
      if (list->used > 0) make_native(*list->run, {list->values.data(), list->used});
      read.lists.push_back(
          {{list->lengths, read.count}, [this, list](std::size_t n) { return take(*list, n); }});
    }
    return read;
  }

 private:
  struct list_buffer {
    const ply_run* run = nullptr;
    std::size_t* lengths = nullptr;  ///< Null unless the list is wanted.
    std::vector<std::byte> values;
    std::size_t used = 0;   ///< Bytes of `values`.
    std::size_t taken = 0;  ///< Likewise.
    /// The last record's values stay in the file if there are too many.
    std::size_t postponed = 0;
    ply_position postponed_at{};

    void clear() {
      // Lists that take turns at being long must not each keep a large buffer.
      if (values.size() > 4 * used) values = std::vector<std::byte>();
      used = taken = postponed = 0;
    }
  };

  void read_record(std::size_t index) {
    std::byte* record = records_ ? records_->data() + index * record_bytes_ : nullptr;
    in_.begin_record();
    for (const ply_run& run : runs_) {
      if (run.first->length_type) {
        read_list(run, lists_[run.place], index);
      } else {
        in_.read(run, record + run.place, run.count);
      }
    }
    in_.end_record();
  }

  void read_list(const ply_run& run, list_buffer& list, std::size_t index) {
    const std::size_t length = in_.length(run);
    if (!list.lengths) return in_.skip(run, length);
    list.run = &run;
    list.lengths[index] = length;
    if (length == 0) return;
    const std::size_t most_buffered = batch_bytes_ + batch_bytes;
    if (length > batch_bytes || buffered_ + length * run.size > most_buffered) {
      list.postponed = length;
      list.postponed_at = in_.position();
      buffered_ = most_buffered;
      return in_.skip(run, length);
    }
    const std::size_t bytes = length * run.size;
    if (list.used + bytes > list.values.size()) list.values.resize(2 * (list.used + bytes));
    in_.read(run, list.values.data() + list.used, length);
    list.used += bytes;
    buffered_ += bytes;
  }

  std::span<const std::byte> take(list_buffer& list, std::size_t most) {
    const ply_run& run = *list.run;
    most = std::min(most, batch_bytes);
    if (list.taken < list.used) {
      const std::size_t bytes = std::min(most * run.size, list.used - list.taken);
      return std::span(list.values).subspan(std::exchange(list.taken, list.taken + bytes), bytes);
    }
    const std::size_t count = std::min({most, list.postponed, batch_bytes / run.size});
    Decoder in(table_.file, list.postponed_at, table_.encoding);
    piece_.resize(count * run.size);
    table_.locate_faults(in, done_ - 1, [&] { in.read(run, piece_.data(), count); });
    make_native(run, piece_);
    list.postponed -= count;
    list.postponed_at = in.position();
    noticed_.merge(in.noticed(), 0);
    note_oddities_at_end();
    return piece_;
  }

  void make_native(const ply_run& list, std::span<std::byte> values) const {
    cpu::reverse_numbers(ply_reversed_size(table_.encoding, list.size), values.data(),
                         values.data(), values.size());
  }

  void note_oddities_at_end() {
    const auto waits = [](const list_buffer& list) { return list.postponed > 0; };
    if (done_ < table_.element.count || std::any_of(lists_.begin(), lists_.end(), waits)) return;
    noticed_.merge(in_.noticed(), 0);
    noticed_.note(table_.file, [](std::size_t line) { return line; });
  }

  ply_table table_;
  Decoder in_;
  std::vector<ply_run> runs_;
  std::vector<list_buffer> lists_;
  std::vector<list_buffer*> wanted_;
  std::size_t record_bytes_;
  std::size_t batch_bytes_;
  std::size_t capacity_;
  std::shared_ptr<std::byte> lengths_;
  std::optional<dynamic_vector> records_;
  std::vector<std::byte> piece_;  ///< Of a postponed list.
  std::size_t buffered_ = 0;      ///< Bytes of values in this batch.
  std::size_t done_ = 0;
  oddities noticed_;
};

/// Counts the values of the table's lists, and returns where it ends.
template <class Decoder>
ply_position walk_table(const ply_table& table, std::vector<list_info>& lists) {
  Decoder in(table.file, table.start, table.encoding);
  const std::vector<ply_run> runs = ply_runs(table.element);
  // Lines need only be counted, unless the file is too short to hold a digit for every value.
  [[maybe_unused]] const bool plain_lines =
      lists.empty() && table.element.count <= table.file.size() / table.element.properties.size();
  std::size_t record = 0;
  table.locate_faults(in, record, [&] {
    for (; record < table.element.count; ++record) {
      in.begin_record();
      if constexpr (std::is_same_v<Decoder, ply_text_decoder>) {
        // A wrong header shows in the first line, and a file cut short in the last.
        if (plain_lines && record > 0 && record + 1 < table.element.count) {
          in.skip_line();
          continue;
        }
      }
      for (const ply_run& run : runs) {
        const std::size_t count = run.first->length_type ? in.length(run) : run.count;
        in.skip(run, count);
        if (!run.first->length_type) continue;
        lists[run.place].values += count;
        lists[run.place].longest = std::max(lists[run.place].longest, count);
      }
      in.end_record();
    }
  });
  return in.position();
}

class ply_file final : public source {
 public:
  explicit ply_file(const input_file& file) : file_(file) {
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
    const ply_table table{file_, header_.elements[index], header_.encoding, starts_[index]};
    if (is_text()) return std::make_unique<ply_reader<ply_text_decoder>>(table, stored, wanted);
    if (!stored.lists.empty()) {
      return std::make_unique<ply_reader<ply_binary_decoder>>(table, stored, wanted);
    }
    return read_block(file_, block_of(index), *wanted.record);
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

  ply_position pass_over(const ply_table& stored, table_info& table) const {
    if (is_text()) return walk_table<ply_text_decoder>(stored, table.lists);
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
    if (!table.lists.empty()) return walk_table<ply_binary_decoder>(stored, table.lists);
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
        walk_table<ply_text_decoder>({file_, one_more, header_.encoding, starts_[i + 1]}, lists);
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
  ply_header header_;
  std::vector<ply_position> starts_;
};

}  // namespace

std::unique_ptr<source> ply_source(const input_file& file, const load_options& /*options*/,
                                   reading /*way*/) {
  return std::make_unique<ply_file>(file);
}

}  // namespace interlane::detail
