#include "io/sparse_rows.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "io/text.hpp"
#include "ragged/numbers.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

class chunk_reader final : public table_reader {
 public:
  chunk_reader(const input_file& file, chunk_supplier chunks, const table_info& wanted)
      : file_(file), chunks_(std::move(chunks)), left_(wanted), lengths_(wanted.lists.size()) {}

  batch next(std::size_t most) override {
    while (done_ == chunk_.size()) {
      chunk_ = {};  // Two at once would double the memory.
      chunk_ = chunks_();
      done_ = 0;
      count_chunk();
    }
    constexpr std::size_t most_rows = 64 << 10;
    batch read{std::min({most, most_rows, chunk_.size() - done_})};
    if (chunk_.records) read.records = chunk_.records->view().slice(done_, read.count);
    for (std::size_t k = 0; k < lengths_.size(); ++k) {
      const list_field& list = list_named(left_.lists[k].name);
      const auto* offsets = items_of<std::size_t>(list.offsets) + done_;
      lengths_[k].resize(read.count);
      for (std::size_t i = 0; i < read.count; ++i) lengths_[k][i] = offsets[i + 1] - offsets[i];
      const std::size_t size = list.values.schema().size();
      const auto take = [next = list.values.data() + offsets[0] * size,
                         size](std::size_t count) mutable {
        const std::size_t bytes = std::min(count, batch_bytes / size) * size;
        return std::span(std::exchange(next, next + bytes), bytes);
      };
      read.lists.push_back({lengths_[k], take});
    }
    done_ += read.count;
    return read;
  }

 private:
  const list_field& list_named(const std::string& name) const {
    return chunk_.lists[index_of(chunk_.lists, name)];
  }

  /// A writer has room for exactly what the first pass counted. The file's times do not show every
  /// change since: not one made through a memory map.
  void count_chunk() {
    if (chunk_.size() > left_.count) file_.fail_as_changed();
    left_.count -= chunk_.size();
    for (list_info& list : left_.lists) {
      const std::size_t values = list_named(list.name).values.size();
      if (left_.count == 0 ? values != list.values : values > list.values) file_.fail_as_changed();
      list.values -= values;
    }
  }

  const input_file& file_;
  chunk_supplier chunks_;
  table_info left_;  ///< What later chunks must hold.
  std::vector<std::vector<std::size_t>> lengths_;
  table chunk_;
  std::size_t done_ = 0;  ///< Records of the chunk.
};

class chunked_table final : public source {
 public:
  chunked_table(const input_file& file, detail::contents held, chunk_supplier chunks)
      : file_(file), chunks_(std::move(chunks)) {
    contents_ = std::move(held);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    return std::make_unique<chunk_reader>(file_, chunks_, wanted);
  }

 private:
  const input_file& file_;
  chunk_supplier chunks_;
};

}  // namespace

void keep_comments(const std::vector<comment_line>& comments,
                   std::map<std::string, std::string>& metadata, std::size_t first) {
  for (const auto& [record, text] : comments)
    metadata[comments_key] += fmt::format("{} {}\n", first + record, text);
}

std::vector<comment_line> kept_comments(const std::map<std::string, std::string>& metadata) {
  std::vector<comment_line> comments;
  const auto kept = metadata.find(comments_key);
  for (std::string_view rest = kept == metadata.end() ? std::string_view() : kept->second;
       !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\n\r"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::size_t record = 0;
    line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), record).ptr -
                       line.data());
    comments.push_back({record, std::string(line.substr(line.starts_with(' ') ? 1 : 0))});
  }
  return comments;
}

std::size_t kept_columns(const std::map<std::string, std::string>& metadata) {
  std::size_t columns = 0;
  if (const auto kept = metadata.find(columns_key); kept != metadata.end())
    std::from_chars(kept->second.data(), kept->second.data() + kept->second.size(), columns);
  return columns;
}

std::unique_ptr<source> chunked_source(const input_file& file, contents held,
                                       chunk_supplier chunks) {
  return std::make_unique<chunked_table>(file, std::move(held), std::move(chunks));
}

row_numbers::row_numbers(const table& rows, const std::string& name) : name_(name) {
  if (const std::size_t k = index_of(rows.lists, name); k < rows.lists.size()) {
    const list_field& list = rows.lists[k];
    present_ = true;
    type_ = list.values.schema().leaves()[0].type;
    offsets_ = items_of<std::size_t>(list.offsets);
    values_ = list.values.data();
    pitch_ = type_.size;
  } else if (const auto found =
                 rows.records ? rows.records->schema().find_leaf(name) : std::nullopt) {
    const leaf& value = rows.records->schema().leaves()[*found];
    present_ = true;
    type_ = value.type;
    if (!rows.records->empty()) values_ = rows.records->data() + value.offset;
    pitch_ = rows.records->schema().size();
  }
  if (type_.kind == scalar::boolean) type_ = leaf_type::of(scalar::u8);
}

std::uint64_t row_numbers::index(std::size_t j) const { return index_at(at(j), type_, 0, name_); }

long double row_numbers::value(std::size_t j) const { return number_at(at(j), type_, 0, name_); }

void row_numbers::require_lengths_of(const row_numbers& other, std::size_t first,
                                     std::size_t count) const {
  for (std::size_t i = 0; present_ && i < count; ++i) {
    if (length(i) == other.length(i)) continue;
    fail("record {} has {} in {}, but {} in {}", first + i, count_of(length(i), "number"),
         excerpt(name_), other.length(i), excerpt(other.name_));
  }
}

}  // namespace interlane::detail
