// A line is `labels qid:N index:value ... # comment`, and each part may be missing.

#include "io/libsvm.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "device/threads.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/sparse_rows.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

/// A list of the records in one piece of the file.
template <class Item>
struct list_piece {
  std::vector<Item> items;
  std::vector<std::size_t> ends;

  void end_record() { ends.push_back(items.size()); }
};

struct libsvm_piece {
  list_piece<std::uint64_t> indices;
  list_piece<double> values;
  list_piece<double> labels;
  list_piece<std::int64_t> qids;
  list_piece<std::uint8_t> comments;
  std::vector<comment_line> comment_lines;
  std::uint64_t index_bits = 0;
};

/// `3,5` is two labels, but `3,05` is a decimal, and any long file of decimals has one like it.
void refuse_decimal_comma(const line_scanner& line, std::string_view labels) {
  const std::size_t comma = labels.find(',');
  const std::string_view after = labels.substr(comma + 1);
  const bool padded = after.size() > 1 && after[0] == '0' && after[1] >= '0' && after[1] <= '9';
  if (padded || labels.starts_with("-0,")) {
    line.fail(fmt::format(
        "the label {} seems to have a decimal comma; decimals follow a point, and a comma parts "
        "several labels, which have no leading zeros",
        excerpt(labels)));
  }
}

void scan_labels_and_qid(line_scanner& line, libsvm_piece& piece) {
  const std::string_view first = line.word();
  if (first.substr(0, first.find('#')).find(':') == std::string_view::npos) {
    piece.labels.items.push_back(line.number<double>("label", ",#"));
    if (line.peek() == ',') refuse_decimal_comma(line, first);
    while (line.accept(',')) piece.labels.items.push_back(line.number<double>("label", ",#"));
  }
  if (line.next_word() && line.peek() > '9' && lower_case(line.word().substr(0, 4)) == "qid:") {
    line.skip(4);
    piece.qids.items.push_back(line.number<std::int64_t>("qid", "#"));
  }
}

void scan_libsvm(line_scanner& line, libsvm_piece& piece) {
  while (line.next_line()) {
    if (line.accept('#')) {
      piece.comment_lines.push_back({piece.indices.ends.size(), std::string(line.rest_of_line())});
      continue;
    }
    scan_labels_and_qid(line, piece);
    while (line.next_word() && line.peek() != '#') {
      const std::uint64_t index = line.index("index", ":");
      if (!line.accept(':'))
        line.fail(
            fmt::format("{} is no index:value pair; labels have only a comma between them", index));
      piece.index_bits |= index;
      piece.indices.items.push_back(index);
      piece.values.items.push_back(line.number<double>("value", "#"));
    }
    if (line.accept('#')) {
      const std::string_view comment = line.rest_of_line();
      piece.comments.items.insert(piece.comments.items.end(), comment.begin(), comment.end());
    }
    piece.indices.end_record();
    piece.values.end_record();
    piece.labels.end_record();
    piece.qids.end_record();
    piece.comments.end_record();
  }
}

/// Joins a list's pieces, as items of type `Stored`, and frees them.
template <class Stored, class Item>
list_field join_pieces(std::string name, std::vector<libsvm_piece>& pieces,
                       list_piece<Item> libsvm_piece::* member, unsigned threads) {
  std::vector<std::size_t> records = {0};
  std::vector<std::size_t> items = {0};
  for (const libsvm_piece& piece : pieces) {
    records.push_back(records.back() + (piece.*member).ends.size());
    items.push_back(items.back() + (piece.*member).items.size());
  }
  list_field list =
      make_list(std::move(name), type_of_leaf<Stored>(), records.back(), items.back());
  run_chunks(threads, pieces.size(), 1, [&](std::size_t i, std::size_t) {
    const list_piece<Item> piece = std::move(pieces[i].*member);
    std::transform(piece.ends.begin(), piece.ends.end(),
                   items_of<std::size_t>(list.offsets) + records[i] + 1,
                   [first = items[i]](std::size_t end) { return first + end; });
    std::transform(piece.items.begin(), piece.items.end(), items_of<Stored>(list.values) + items[i],
                   [](Item item) { return static_cast<Stored>(item); });
  });
  return list;
}

bool has_one_each(const list_field& list) {
  const auto* offsets = items_of<std::size_t>(list.offsets);
  for (std::size_t i = 0; i < list.offsets.size(); ++i) {
    if (offsets[i] != i) return false;
  }
  return true;
}

/// Labels and qids become fields if every record has exactly one, and otherwise stay lists.
void add_labels_and_qids(list_field labels, list_field qids, table& rows) {
  std::vector<field> fields;
  std::vector<const std::byte*> columns;
  const auto add = [&](list_field& list, const char* field_name) {
    if (has_one_each(list)) {
      fields.push_back({field_name, list.values.schema().leaves()[0].type});
      columns.push_back(list.values.data());
    } else {
      rows.lists.push_back(std::move(list));
    }
  };
  add(labels, "label");
  if (!qids.values.empty()) add(qids, "qid");
  if (fields.empty()) return;
  constexpr std::size_t size = 8;
  const std::size_t count = rows.size();
  std::byte* to = rows.records.emplace(schema(std::move(fields)), "aos", count).data();
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::byte* column : columns)
      std::memcpy(std::exchange(to, to + size), column + i * size, size);
  }
}

class libsvm_writer {
 public:
  libsvm_writer(output_file& file, const table& rows)
      : out_(file),
        count_(rows.size()),
        indices_(rows, "indices"),
        values_(rows, "values"),
        labels_(rows, row_numbers(rows, "labels") ? "labels" : "label"),
        qids_(rows, "qid"),
        comments_(rows, "comment") {
    values_.require_lengths_of(indices_, count_);
    if (row_numbers(rows, "labels") && row_numbers(rows, "label"))
      fail(R"(there is both "label" and "labels"; leave one out with --fields)");
    if (comments_ && comments_.type().size != 1)
      fail("the list \"comment\" must hold bytes of text");
  }

  void write(const std::vector<comment_line>& comments) {
    std::size_t done = 0;
    for (const auto& [record, text] : comments) {
      for (; done < std::min(record, count_); ++done) write_record(done);
      out_.put('#');
      out_.put(text);
      out_.put('\n');
    }
    for (; done < count_; ++done) write_record(done);
    out_.flush();
  }

 private:
  void write_record(std::size_t i) {
    if (labels_ && labels_.length(i) + qids_.length(i) + indices_.length(i) == 0)
      fail("record {} has no label, qid or entry, and LIBSVM's readers skip an empty line", i);
    if (qids_.length(i) > 1) fail("record {} has {} qids", i, qids_.length(i));
    if (!labels_) out_.put('0');
    for (std::size_t j = labels_.start(i); j < labels_.start(i + 1); ++j) {
      if (j != labels_.start(i)) out_.put(',');
      out_.put(labels_, j);
    }
    if (qids_.length(i) == 1) {
      out_.put(" qid:");
      out_.put(qids_, qids_.start(i), scalar::i64);
    }
    for (std::size_t j = indices_.start(i); j < indices_.start(i + 1); ++j) {
      out_.put(' ');
      out_.put_index(indices_.index(j));
      out_.put(':');
      values_ ? out_.put(values_, j) : out_.put('1');
    }
    if (comments_.length(i) > 0) out_.put(" #");
    for (std::size_t j = comments_.start(i); j < comments_.start(i + 1); ++j) {
      const auto c = static_cast<char>(*comments_.at(j));
      if (c == '\n' || c == '\r') fail("the comment of record {} has a line ending in it", i);
      out_.put(c);
    }
    out_.put('\n');
  }

  text_writer out_;
  std::size_t count_;
  row_numbers indices_;
  row_numbers values_;
  row_numbers labels_;
  row_numbers qids_;
  row_numbers comments_;
};

}  // namespace

bool looks_like_libsvm(std::string_view first_bytes) {
  if (first_bytes.starts_with("\xEF\xBB\xBF")) first_bytes.remove_prefix(3);
  const std::string text = std::string(first_bytes) + '\n';
  line_scanner lines(text);
  libsvm_piece piece;
  try {
    scan_libsvm(lines, piece);
  } catch (const line_fault& fault) {
    // The last word may be cut short. After many good pairs, a fault is for the reader to name.
    constexpr std::size_t convincing_pairs = 8;
    const bool in_last_word =
        first_bytes.find_first_of(" \t\r\n", fault.at - text.data()) == std::string_view::npos;
    if (!in_last_word) return piece.values.items.size() >= convincing_pairs;
  }
  return !piece.values.items.empty();
}

std::unique_ptr<source> libsvm_source(const input_file& file, unsigned threads) {
  const std::size_t start = text_start(file);
  std::vector<libsvm_piece> pieces(piece_count(file, start));
  scan_lines(file, start, threads,
             [&](std::size_t piece, line_scanner& lines) { scan_libsvm(lines, pieces[piece]); });

  dataset data;
  std::uint64_t index_bits = 0;
  std::size_t records = 0;
  for (libsvm_piece& piece : pieces) {
    index_bits |= piece.index_bits;
    for (comment_line& comment : piece.comment_lines) comment.record += records;
    keep_comments(piece.comment_lines, data);
    records += piece.indices.ends.size();
  }
  threads = threads_for(file.size(), threads);
  table& rows = data.tables.emplace_back();
  rows.lists.push_back(
      index_bits > UINT32_MAX
          ? join_pieces<std::uint64_t>("indices", pieces, &libsvm_piece::indices, threads)
          : join_pieces<std::uint32_t>("indices", pieces, &libsvm_piece::indices, threads));
  rows.lists.push_back(join_pieces<double>("values", pieces, &libsvm_piece::values, threads));
  add_labels_and_qids(join_pieces<double>("labels", pieces, &libsvm_piece::labels, threads),
                      join_pieces<std::int64_t>("qid", pieces, &libsvm_piece::qids, threads), rows);
  list_field comments =
      join_pieces<std::uint8_t>("comment", pieces, &libsvm_piece::comments, threads);
  if (!comments.values.empty()) rows.lists.push_back(std::move(comments));
  return owning_source(std::move(data));
}

std::unique_ptr<sink> libsvm_sink(output_file& file, const contents& data,
                                  [[maybe_unused]] std::optional<unsigned> index_base) {
  return sparse_rows_sink(data, "LIBSVM",
                          {"indices", "values", "label", "labels", "qid", "comment"},
                          [&file](const dataset& held, const table& rows) {
                            libsvm_writer(file, rows).write(kept_comments(held.metadata));
                          });
}

}  // namespace interlane::detail
