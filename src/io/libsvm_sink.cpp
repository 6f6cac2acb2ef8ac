#include <algorithm>
#include <cmath>

#include "io/formats.hpp"
#include "io/libsvm.hpp"
#include "io/sparse_sink.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

class libsvm_output final : public sparse_sink {
 public:
  libsvm_output(output_file& file, const contents& data, const save_options& options)
      : sparse_sink(data, "LIBSVM",
                    {"indices", "values", "label", "labels", "weight", "qid", "comment"}),
        file_(file),
        out_(file, options.threads),
        comments_(kept_comments(data.metadata)),
        is_matrix_(data.metadata.contains(columns_key)),
        is_copy_(data.read_from_libsvm),
        declared_columns_(kept_columns(data.metadata)),
        index_base_(options.index_base) {
    if (type_of("labels") && type_of("label"))
      fail_with(R"(there is both "label" and "labels"; leave one out with )" +
                hint(file_option::fields));
    if (const auto type = type_of("comment"); type && type->size != 1)
      fail("the list \"comment\" must hold bytes of text");
  }

  void write_chunk(const table& chunk, std::size_t first) override {
    const row_numbers indices(chunk, "indices");
    const row_numbers values(chunk, "values");
    const row_numbers labels(chunk, type_of("labels") ? "labels" : "label");
    const row_numbers weights(chunk, "weight");
    const row_numbers qids(chunk, "qid");
    const row_numbers comments(chunk, "comment");
    const std::size_t count = chunk.size();
    values.require_lengths_of(indices, first, count);
    for (std::size_t i = 0; i < count; ++i) {
      record_ = first + i;
      write_comment_lines(record_);
      if (labels && labels.length(i) == 0) {
        if (weights.length(i) > 0)
          fail("record {} has a weight, but no label to put it on", record_);
        if (qids.length(i) + indices.length(i) == 0) {
          fail("record {} has no label, qid or entry, and LIBSVM's readers skip an empty line",
               record_);
        }
      }
      write_labels(labels, i);
      if (has_one(weights, i)) {
        out_.put(':');
        put_number(out_, weights, weights.start(i));
      }
      if (has_one(qids, i)) write_qid(qids, qids.start(i));
      write_entries(indices, values, i);
      write_comment(comments, i);
      out_.put('\n');
    }
  }

  void finish() override {
    write_comment_lines(SIZE_MAX);
    out_.flush();
    note_changes();
  }

 private:
  void note_changes() {
    if (rows().count > 0 && !type_of("label") && !type_of("labels"))
      file_.note("there is no field \"label\", so each row is written with the label 0");
    if (const std::size_t used = entries() == 0 ? 0 : most_index_ + 1; used < declared_columns_) {
      file_.note(fmt::format(
          "LIBSVM files have no place for the number of columns, which is {}; the entries show "
          "only {}",
          declared_columns_, used));
    }
    if (entries() == 0) return;
    if (!type_of("values"))
      file_.note("there is no list \"values\", so each entry is written with the value 1");
    if (repeats_ > 0) {
      file_.note(fmt::format(
          "the matrix repeats a column within a row {}, first in record {}; the values of a "
          "repeated column are written as their sum",
          count_of(repeats_, "time"), first_repeat_));
    }
    if (unordered_rows_ > 0) {
      file_.note(fmt::format(
          "the indices of {} do not rise, first in record {}, and are written as they are; LIBSVM "
          "and scikit-learn refuse such rows",
          count_of(unordered_rows_, "record"), first_unordered_));
    }
    if (least_index_ == 0) return;
    if (is_matrix_ && !index_base_) {
      file_.note(
          "indices count from 0, but column 0 is empty, so a reader that guesses the base will "
          "shift the columns; tell it the base, or write with the index base 1");
    } else if (!is_matrix_ && index_base_ == 1U) {
      file_.note("1 is added to each index, though none is 0: they may have counted from 1 before");
    }
  }

  void write_comment_lines(std::size_t before) {
    for (; comments_done_ < comments_.size() && comments_[comments_done_].record <= before;
         ++comments_done_) {
      out_.put('#');
      out_.put(comments_[comments_done_].text);
      out_.put('\n');
    }
  }

  bool has_one(const row_numbers& list, std::size_t i) const {
    if (list.length(i) > 1) fail("record {} has {} {}s", record_, list.length(i), list.name());
    return list.length(i) == 1;
  }

  void write_labels(const row_numbers& labels, std::size_t i) {
    if (!labels) return out_.put('0');
    for (std::size_t j = labels.start(i); j < labels.start(i + 1); ++j) {
      if (j != labels.start(i)) out_.put(',');
      put_number(out_, labels, j);
      // `-0,5` would pass for a decimal comma.
      if (j + 1 < labels.start(i + 1) && labels.value(j) == 0 && std::signbit(labels.value(j)))
        out_.put(".0");
    }
  }

  void write_qid(const row_numbers& qids, std::size_t j) {
    const long double qid = qids.value(j);
    if (qid < -0x1p63L || qid >= 0x1p63L || qid != std::floor(qid)) {
      fail("the qid of record {} is {:.20g}, and must fit an i64; write a .safetensors file",
           record_, qid);
    }
    out_.put(qid < 0 ? " qid:-" : " qid:");
    out_.put_number(static_cast<std::uint64_t>(std::fabs(qid)));
  }

  void write_index(std::uint64_t index) {
    const unsigned base = index_base_.value_or(0);
    if (index > UINT64_MAX - base) fail("the index {} cannot count from 1", index);
    least_index_ = std::min(least_index_, index);
    most_index_ = std::max(most_index_, index);
    out_.put(' ');
    out_.put_number(index + base);
    out_.put(':');
  }

  void write_entries(const row_numbers& indices, const row_numbers& values, std::size_t i) {
    const std::size_t start = indices.start(i);
    const std::size_t end = indices.start(i + 1);
    if (!is_copy_ && !rises(indices, start, end)) {
      if (is_matrix_) return write_sorted(indices, values, i);
      if (unordered_rows_++ == 0) first_unordered_ = record_;
    }
    for (std::size_t j = start; j < end; ++j) {
      write_index(indices.index(j));
      values ? put_number(out_, values, j) : out_.put('1');
    }
  }

  static bool rises(const row_numbers& indices, std::size_t start, std::size_t end) {
    std::uint64_t before = 0;
    for (std::size_t j = start; j < end; ++j) {
      const std::uint64_t index = indices.index(j);
      if (j > start && index <= before) return false;
      before = index;
    }
    return true;
  }

  /// A matrix is the same in any order, and LIBSVM and scikit-learn take only rising indices.
  void write_sorted(const row_numbers& indices, const row_numbers& values, std::size_t i) {
    sorted_.clear();
    for (std::size_t j = indices.start(i); j < indices.start(i + 1); ++j)
      sorted_.emplace_back(indices.index(j), j);
    std::sort(sorted_.begin(), sorted_.end());
    for (auto entry = sorted_.begin(); entry != sorted_.end();) {
      const std::uint64_t index = entry->first;
      places_.clear();
      for (; entry != sorted_.end() && entry->first == index; ++entry)
        places_.push_back(entry->second);
      if (repeats_ == 0) first_repeat_ = record_;
      repeats_ += places_.size() - 1;
      write_index(index);
      if (!values) {
        out_.put_number(places_.size());
      } else {
        places_.size() == 1 ? put_number(out_, values, places_[0]) : put_sum(out_, values, places_);
      }
    }
  }

  void write_comment(const row_numbers& comments, std::size_t i) {
    if (comments.length(i) > 0) out_.put(" #");
    for (std::size_t j = comments.start(i); j < comments.start(i + 1); ++j) {
      const auto c = static_cast<char>(*comments.at(j));
      if (c == '\n' || c == '\r') fail("the comment of record {} has a line ending in it", record_);
      out_.put(c);
    }
  }

  output_file& file_;
  text_writer out_;
  std::vector<comment_line> comments_;
  bool is_matrix_;
  bool is_copy_;
  std::size_t declared_columns_;
  std::optional<unsigned> index_base_;
  std::size_t record_ = 0;
  std::size_t comments_done_ = 0;
  std::uint64_t least_index_ = UINT64_MAX;
  std::uint64_t most_index_ = 0;
  std::size_t repeats_ = 0;
  std::size_t first_repeat_ = 0;
  std::size_t unordered_rows_ = 0;
  std::size_t first_unordered_ = 0;
  std::vector<std::pair<std::uint64_t, std::size_t>> sorted_;  ///< A row's indices and places.
  std::vector<std::size_t> places_;                            ///< Of one index in the row.
};

}  // namespace

std::unique_ptr<sink> libsvm_sink(output_file& file, const contents& data,
                                  const save_options& options) {
  return std::make_unique<libsvm_output>(file, data, options);
}

}  // namespace interlane::detail
