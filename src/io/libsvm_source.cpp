// A line is `labels:weight qid:N index:value ... # comment`, and each part may be missing. A line
// without labels starts with a blank, or its first pair would be a label and a weight.

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "device/threads.hpp"
#include "io/formats.hpp"
#include "io/libsvm.hpp"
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
  /// Where each record's items end. Most files lack most lists, so it is empty if `items` is.
  std::vector<std::size_t> ends;
  std::size_t longest = 0;

  void end_record(std::size_t record) {
    if (items.empty()) return;
    if (ends.empty()) ends.resize(record);
    longest = std::max(longest, items.size() - (ends.empty() ? 0 : ends.back()));
    ends.push_back(items.size());
  }
};

struct libsvm_piece {
  std::size_t records = 0;
  std::size_t entries = 0;
  std::size_t longest_row = 0;
  list_piece<std::uint64_t> indices;
  list_piece<double> values;
  list_piece<double> labels;
  list_piece<double> weights;
  list_piece<std::int64_t> qids;
  list_piece<std::uint8_t> comments;
  std::vector<comment_line> comment_lines;
  std::uint64_t index_bits = 0;
};

/// Calls `visit(name, member)` for each list of a piece, in the table's order.
template <class Visit>
void each_libsvm_list(const Visit& visit) {
  visit("indices", &libsvm_piece::indices);
  visit("values", &libsvm_piece::values);
  visit("labels", &libsvm_piece::labels);
  visit("weight", &libsvm_piece::weights);
  visit("qid", &libsvm_piece::qids);
  visit("comment", &libsvm_piece::comments);
}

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

bool is_at_qid(const line_scanner& line) {
  return line.peek() > '9' && lower_case(line.word().substr(0, 4)) == "qid:";
}

void scan_before_pairs(line_scanner& line, libsvm_piece& piece) {
  const std::string_view first = line.word();
  const bool is_pair =
      line.follows_blank() && first.substr(0, first.find('#')).find(':') != std::string_view::npos;
  if (!is_pair && !is_at_qid(line)) {
    piece.labels.items.push_back(line.number<double>("label", ",:#"));
    if (line.peek() == ',') refuse_decimal_comma(line, first);
    while (line.accept(',')) piece.labels.items.push_back(line.number<double>("label", ",:#"));
    if (line.accept(':')) piece.weights.items.push_back(line.number<double>("weight", "#"));
  }
  if (line.next_word() && is_at_qid(line)) {
    line.skip(4);
    piece.qids.items.push_back(line.number<std::int64_t>("qid", "#"));
  }
}

/// Without `KeepEntries` the pairs are only checked and counted, which is much faster.
template <bool KeepEntries>
void scan_libsvm(line_scanner& line, libsvm_piece& piece) {
  while (line.next_line()) {
    if (line.accept('#')) {
      piece.comment_lines.push_back({piece.records, std::string(line.rest_of_line())});
      continue;
    }
    scan_before_pairs(line, piece);
    std::size_t length = 0;
    for (; line.next_word() && line.peek() != '#'; ++length) {
      const std::uint64_t index = line.index("index", ":");
      if (!line.accept(':'))
        line.fail(
            fmt::format("{} is no index:value pair; labels have only a comma between them", index));
      piece.index_bits |= index;
      if constexpr (KeepEntries) {
        piece.indices.items.push_back(index);
        piece.values.items.push_back(line.number<double>("value", "#"));
      } else {
        line.pass_real("value", "#");
      }
    }
    piece.entries += length;
    piece.longest_row = std::max(piece.longest_row, length);
    if (line.accept('#')) {
      const std::string_view comment = line.rest_of_line();
      piece.comments.items.insert(piece.comments.items.end(), comment.begin(), comment.end());
    }
    each_libsvm_list([&](const char*, auto list) { (piece.*list).end_record(piece.records); });
    ++piece.records;
  }
}

template <bool KeepEntries>
libsvm_piece parse_libsvm_piece(line_scanner& lines) {
  libsvm_piece piece;
  scan_libsvm<KeepEntries>(lines, piece);
  return piece;
}

/// Works out what the file holds from its pieces, which are added in order.
class libsvm_survey {
 public:
  libsvm_survey() {
    each_libsvm_list([&]<class Item>(const char* name, list_piece<Item> libsvm_piece::*) {
      lists_.push_back({name, type_of_leaf<Item>()});
    });
  }

  void add(const std::vector<libsvm_piece>& pieces) {
    for (const libsvm_piece& piece : pieces) {
      keep_comments(piece.comment_lines, metadata_, records_);
      records_ += piece.records;
      index_bits_ |= piece.index_bits;
      entries_ += piece.entries;
      longest_row_ = std::max(longest_row_, piece.longest_row);
      auto total = lists_.begin();
      each_libsvm_list([&](const char*, auto list) {
        total->values += (piece.*list).items.size();
        total->longest = std::max(total->longest, (piece.*list).longest);
        ++total;
      });
    }
  }

  /// Labels, weights and qids become fields if every record has exactly one.
  contents finish(const input_file& file) {
    // XGBoost's rows have one label, and files of several leave out the blank of a row with none.
    if (lists_[index_of(lists_, "labels")].longest > 1 &&
        lists_[index_of(lists_, "weight")].values > 0) {
      file.note(
          "a pair at the very start of a line is read as label:weight; if such rows have no "
          "label, start them with a space");
    }
    table_info rows{"", records_};
    if (index_bits_ <= UINT32_MAX) lists_[0].type = leaf_type::of(scalar::u32);
    std::vector<field> fields;
    for (list_info& list : lists_) {
      const bool is_entries = list.name == "indices" || list.name == "values";
      if (is_entries) std::tie(list.values, list.longest) = std::pair(entries_, longest_row_);
      if (list.values == 0 && !is_entries && list.name != "labels") continue;
      if (!is_entries && list.name != "comment" && list.values == records_ && list.longest <= 1) {
        fields.push_back({list.name == "labels" ? "label" : list.name, list.type});
      } else {
        rows.lists.push_back(list);
      }
    }
    if (!fields.empty()) rows.record = schema(std::move(fields));
    return {{std::move(rows)}, std::move(metadata_), /*read_from_libsvm=*/true};
  }

 private:
  std::size_t records_ = 0;
  std::size_t entries_ = 0;
  std::size_t longest_row_ = 0;
  std::uint64_t index_bits_ = 0;
  std::vector<list_info> lists_;
  std::map<std::string, std::string> metadata_;
};

/// Makes one table of some pieces, and frees them on the way.
class libsvm_joiner {
 public:
  libsvm_joiner(const input_file& file, std::vector<libsvm_piece> pieces, unsigned threads)
      : file_(file), pieces_(std::move(pieces)), threads_(threads) {
    for (const libsvm_piece& piece : pieces_) starts_.push_back(starts_.back() + piece.records);
  }

  /// `shape` has the fields and lists that the survey found.
  table join(const table_info& shape) {
    table rows;
    if (shape.record) rows.records.emplace(*shape.record, "aos", starts_.back());
    rows.lists.reserve(shape.lists.size());
    each_libsvm_list([&]<class Item>(const std::string& name,
                                     list_piece<Item> libsvm_piece::* list) {
      if (const std::size_t k = index_of(shape.lists, name); k < shape.lists.size()) {
        const bool narrow = shape.lists[k].type.kind == scalar::u32;
        if constexpr (std::is_same_v<Item, std::uint64_t>) {
          if (narrow) return rows.lists.push_back(join_list<std::uint32_t>(name, list));
        }
        rows.lists.push_back(join_list<Item>(name, list));
      } else if (const auto leaf = shape.record
                                       ? shape.record->find_leaf(name == "labels" ? "label" : name)
                                       : std::nullopt) {
        fill_field(*rows.records, shape.record->leaves()[*leaf].offset, list);
      }
    });
    return rows;
  }

 private:
  template <class Stored, class Item>
  list_field join_list(const std::string& name, list_piece<Item> libsvm_piece::* member) {
    std::vector<std::size_t> items = {0};
    for (const libsvm_piece& piece : pieces_)
      items.push_back(items.back() + (piece.*member).items.size());
    list_field list = make_list(name, type_of_leaf<Stored>(), starts_.back(), items.back());
    run_chunks(threads_, pieces_.size(), 1, [&](std::size_t i, std::size_t) {
      list_piece<Item> piece = std::move(pieces_[i].*member);
      piece.ends.resize(pieces_[i].records);
      std::transform(piece.ends.begin(), piece.ends.end(),
                     items_of<std::size_t>(list.offsets) + starts_[i] + 1,
                     [first = items[i]](std::size_t end) { return first + end; });
      std::transform(piece.items.begin(), piece.items.end(),
                     items_of<Stored>(list.values) + items[i],
                     [](Item item) { return static_cast<Stored>(item); });
    });
    return list;
  }

  template <class Item>
  void fill_field(dynamic_vector& records, std::size_t offset,
                  list_piece<Item> libsvm_piece::* member) {
    const std::size_t pitch = records.schema().size();
    run_chunks(threads_, pieces_.size(), 1, [&](std::size_t i, std::size_t) {
      const list_piece<Item> piece = std::move(pieces_[i].*member);
      if (piece.items.size() != pieces_[i].records) file_.fail_as_changed();
      std::byte* const to = records.data() + starts_[i] * pitch;
      for (std::size_t j = 0; j < piece.items.size(); ++j)
        std::memcpy(to + j * pitch + offset, &piece.items[j], sizeof(Item));
    });
  }

  const input_file& file_;
  std::vector<libsvm_piece> pieces_;
  unsigned threads_;
  std::vector<std::size_t> starts_ = {0};  ///< Each piece's first record, and then their number.
};

/// Whether the first rows are well formed, and some have `index:value` pairs.
bool looks_like_libsvm(const file_ends& file) {
  std::string_view first_bytes = file.front();
  // Saves binary data the cost of a failed parse.
  if (has_control_bytes(first_bytes.substr(0, first_bytes.find('\n')))) return false;
  if (first_bytes.starts_with(byte_order_mark)) first_bytes.remove_prefix(byte_order_mark.size());
  const std::string text = std::string(first_bytes) + '\n';
  line_scanner lines(text);
  libsvm_piece piece;
  try {
    scan_libsvm<true>(lines, piece);
  } catch (const line_fault& fault) {
    // The last word may be cut short. After many good pairs, a fault is for the reader to name.
    constexpr std::size_t convincing_pairs = 8;
    const bool in_last_word =
        first_bytes.find_first_of(" \t\r\n", fault.at - text.data()) == std::string_view::npos;
    if (!in_last_word) return piece.values.items.size() >= convincing_pairs;
  }
  return !piece.values.items.empty();
}

std::unique_ptr<source> libsvm_at_once(const input_file& file, unsigned threads) {
  text_pieces text(file, text_start(file), threads, text_pieces::pace::at_once);
  std::vector<libsvm_piece> pieces = text.step(parse_libsvm_piece<true>);
  text.note_oddities();
  libsvm_survey survey;
  survey.add(pieces);
  contents held = survey.finish(file);
  dataset data{.tables = {}, .metadata = std::move(held.metadata)};
  data.tables.push_back(
      libsvm_joiner(file, std::move(pieces), text.threads()).join(held.tables[0]));
  return owning_source(std::move(data));
}

/// Takes bounded memory: it parses the file to measure it, and again to read.
std::unique_ptr<source> libsvm_in_steps(const input_file& file, unsigned threads) {
  const text_pieces unread(file, text_start(file), threads, text_pieces::pace::in_steps);
  text_pieces first_pass = unread;
  libsvm_survey survey;
  while (!first_pass.done()) survey.add(first_pass.step(parse_libsvm_piece<false>));
  first_pass.note_oddities();
  contents held = survey.finish(file);
  const chunk_supplier chunks = [&file, text = unread, shape = held.tables[0]]() mutable {
    if (text.done()) file.fail_as_changed();
    return libsvm_joiner(file, text.step(parse_libsvm_piece<true>), text.threads()).join(shape);
  };
  return chunked_source(file, std::move(held), chunks);
}

std::unique_ptr<source> libsvm_source(const input_file& file, const load_options& options,
                                      reading way) {
  return (way == reading::whole ? libsvm_at_once : libsvm_in_steps)(file, options.threads);
}

}  // namespace

constinit const format_traits libsvm_format = {
    .id = file_format::libsvm,
    .name = "libsvm",
    .endings = ".libsvm .svm",
    .recognises = looks_like_libsvm,
    .is_guessed = true,
    .may_be_empty = true,
    .source_of = libsvm_source,
    .sink_of = libsvm_sink,
    .comment_mark = "#",
    .takes = {.index_base = true},
};

}  // namespace interlane::detail
