// The header comes first, but its sizes and its type of integer are known last. So it is written as
// far as it is known, and again at the end, when the entries move up if it has grown.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "io/formats.hpp"
#include "io/mtx_header.hpp"
#include "io/sparse_sink.hpp"
#include "io/text.hpp"
#include "ragged/numbers.hpp"

namespace interlane::detail {
namespace {

/// Only one half is written, so the other must follow from it. Each entry above the diagonal waits
/// here for the row of its mirror image.
class symmetry_check {
 public:
  explicit symmetry_check(matrix_symmetry symmetry) : symmetry_(symmetry) {}

  void add(std::size_t row, std::size_t column, long double real, long double imaginary) {
    if (column <= row) lower_.push_back({column, real, imaginary});
    if (column < row) return;
    images_[column].push_back({row, symmetry_ == matrix_symmetry::skew_symmetric ? -real : real,
                               symmetry_ == matrix_symmetry::symmetric ? imaginary : -imaginary});
  }

  /// The row's images arrived in the order of their columns. Repeated entries pair up in order.
  void end_row(std::size_t row) {
    const auto waiting = images_.extract(row);
    const auto images = waiting ? std::span(waiting.mapped()) : std::span<entry>();
    const auto by_column = [](const entry& a, const entry& b) { return a.column < b.column; };
    if (!std::is_sorted(lower_.begin(), lower_.end(), by_column))
      std::stable_sort(lower_.begin(), lower_.end(), by_column);
    const auto [a, b] = std::mismatch(lower_.begin(), lower_.end(), images.begin(), images.end());
    const std::size_t column = std::min(a == lower_.end() ? SIZE_MAX : a->column,
                                        b == images.end() ? SIZE_MAX : b->column);
    if (column != SIZE_MAX) {
      fail("the matrix is not {0}, by its entries at ({1}, {2}) and ({2}, {1})",
           symmetry_name(symmetry_), row + 1, column + 1);
    }
    lower_.clear();
  }

 private:
  struct entry {
    std::size_t column;
    long double real;
    long double imaginary;

    bool operator==(const entry& other) const {
      const auto same = [](auto a, auto b) { return a == b || (std::isnan(a) && std::isnan(b)); };
      return column == other.column && same(real, other.real) && same(imaginary, other.imaginary);
    }
  };

  matrix_symmetry symmetry_;
  std::vector<entry> lower_;                                    ///< This row's, up to the diagonal.
  std::unordered_map<std::size_t, std::vector<entry>> images_;  ///< By row.
};

/// Puts `text` in place of the first `old_size` bytes, which are no more than it has.
void replace_start(output_file& file, std::size_t old_size, std::string_view text) {
  const std::size_t growth = text.size() - old_size;
  std::vector<std::byte> block;
  for (std::size_t end = growth == 0 ? old_size : file.extend(growth); end > old_size;) {
    block.resize(std::min(cursor_bytes, end - old_size));
    end -= block.size();
    file.read(end, block);
    file.write(end + growth, block);
  }
  file.write(0, std::as_bytes(std::span(text)));
}

class mtx_output final : public sparse_sink {
 public:
  mtx_output(output_file& file, const contents& data, const save_options& options)
      : sparse_sink(data, "Matrix Market", {"indices", "values", "imaginary"}),
        file_(file),
        out_(file, options.threads),
        halved_(options.symmetry != matrix_symmetry::general),
        check_(options.symmetry),
        header_{.field = field_of_values(),
                .symmetry = options.symmetry,
                .comments = kept_comments(data.metadata),
                .rows = rows().count,
                .columns = kept_columns(data.metadata),
                .entries = halved_ ? 0 : entries()} {
    if (data.metadata.contains(columns_key)) declared_columns_ = header_.columns;
    if (halved_) prepare_half();
    file.append(print_mtx_header(header_));
    header_bytes_ = file.size();
  }

  void write_chunk(const table& chunk, std::size_t first) override {
    const row_numbers indices(chunk, "indices");
    const row_numbers values(chunk, "values");
    const row_numbers imaginary(chunk, "imaginary");
    const std::size_t count = chunk.size();
    values.require_lengths_of(indices, first, count);
    imaginary.require_lengths_of(indices, first, count);
    for (std::size_t i = 0, row = first; i < count; ++i, ++row) {
      for (std::size_t j = indices.start(i); j < indices.start(i + 1); ++j) {
        const std::uint64_t column = indices.index(j);
        if (column >= header_.columns) widen_to(column);
        if (halved_) {
          check_.add(row, column, values ? values.value(j) : 0, imaginary ? imaginary.value(j) : 0);
          if (column > row) continue;
          ++header_.entries;
        }
        out_.put_number(row + 1);
        out_.put(' ');
        out_.put_number(column + 1);
        if (values) write_part(values, j);
        if (imaginary) write_part(imaginary, j);
        out_.put('\n');
      }
      if (halved_) check_.end_row(row);
    }
  }

  void finish() override {
    out_.flush();
    const std::string text = print_mtx_header(header_);
    check_header_size(text.size());
    replace_start(file_, header_bytes_, text);
    if (declared_columns_ && header_.columns != declared_columns_) {
      file_.note(fmt::format("the matrix declares {}, but is written with the {} that it uses",
                             count_of(*declared_columns_, "column"), header_.columns));
    }
    const auto& comments = header_.comments;
    if (std::any_of(comments.begin(), comments.end(), [](auto& line) { return line.record > 0; }))
      file_.note("the comment lines between rows are moved to the header");
  }

 private:
  mtx_field field_of_values() const {
    const std::optional<leaf_type> type = type_of("values");
    if (type_of("imaginary")) {
      if (!type) fail(R"(the list "imaginary" needs the list "values")");
      return mtx_field::complex;
    }
    if (!type) return mtx_field::pattern;
    return is_integer(type->kind) || type->kind == scalar::boolean ? mtx_field::integer
                                                                   : mtx_field::real;
  }

  void prepare_half() {
    if (declared_columns_.value_or(header_.rows) != header_.rows) refuse_shape(header_.columns);
    header_.columns = header_.rows;
    if (header_.symmetry == matrix_symmetry::hermitian && header_.field != mtx_field::complex)
      fail("only a complex matrix is hermitian; write this one as symmetric");
    if (header_.symmetry == matrix_symmetry::skew_symmetric && header_.field == mtx_field::pattern)
      fail("a pattern has no values, so it cannot be skew-symmetric");
  }

  [[noreturn]] void refuse_shape(std::size_t columns) const {
    fail("a {} matrix is square, and this is {} x {}", symmetry_name(header_.symmetry),
         header_.rows, columns);
  }

  void widen_to(std::uint64_t column) {
    if (column == UINT64_MAX) fail("the index {} has no column, which would be one more", column);
    if (halved_) refuse_shape(column + 1);
    header_.columns = column + 1;
  }

  void write_part(const row_numbers& part, std::size_t j) {
    // Few programs know unsigned integers, so they are declared only where they are needed.
    if (part.type().kind == scalar::u64 && header_.field == mtx_field::integer &&
        part.index(j) > INT64_MAX) {
      header_.field = mtx_field::unsigned_integer;
    }
    out_.put(' ');
    put_number(out_, part, j, /*as_real=*/header_.field == mtx_field::complex);
  }

  output_file& file_;
  text_writer out_;
  bool halved_;
  symmetry_check check_;
  mtx_header header_;
  std::optional<std::size_t> declared_columns_;
  std::size_t header_bytes_ = 0;  ///< As first written.
};

bool is_mtx(const file_ends& file) {
  const std::string text = file.first_words();
  return text.starts_with("%%matrixmarket") || text.starts_with("%matrixmarket");
}

std::unique_ptr<sink> mtx_sink(output_file& file, const contents& data,
                               const save_options& options) {
  return std::make_unique<mtx_output>(file, data, options);
}

}  // namespace

constinit const format_traits mtx_format = {
    .id = file_format::mtx,
    .name = "mtx",
    .endings = ".mtx",
    .recognises = is_mtx,
    .source_of = mtx_source,
    .sink_of = mtx_sink,
    .comment_mark = "%",
    .takes = {.symmetry = true},
};

}  // namespace interlane::detail
