#include "io/mtx_header.hpp"

#include <algorithm>
#include <array>

#include "io/text.hpp"
#include "io/text_lines.hpp"

namespace interlane::detail {
namespace {

// In the order of `mtx_field`. SciPy added unsigned integers to the format.
constexpr std::array<std::string_view, 5> mtx_field_names = {"real", "integer", "unsigned-integer",
                                                             "complex", "pattern"};
constexpr std::array<std::string_view, 4> symmetry_names = {"general", "symmetric",
                                                            "skew-symmetric", "hermitian"};

/// An empty row takes time but no text, so a tiny file could otherwise keep a reader for years.
constexpr std::size_t free_rows = std::size_t{1} << 32;
constexpr std::size_t rows_per_file_byte = 16;

std::string take_keyword(line_scanner& line) {
  line.next_word();
  const std::string_view word = line.word();
  line.skip(word.size());
  return lower_case(word);
}

void scan_banner(line_scanner& line, mtx_header& header) {
  const auto refuse = [&](const std::string& word, std::string_view wanted) {
    line.fail(fmt::format("the banner has {} where it needs {}",
                          word.empty() ? "nothing" : excerpt(word), wanted));
  };
  std::string word = take_keyword(line);
  if (word != "%%matrixmarket" && word != "%matrixmarket") refuse(word, "%%MatrixMarket");
  word = take_keyword(line);
  header.vector = word == "vector";
  if (!header.vector && word != "matrix") refuse(word, "matrix or vector");
  word = take_keyword(line);
  header.dense = word == "array";
  if (!header.dense && word != "coordinate") refuse(word, "coordinate or array");

  word = take_keyword(line);
  if (word == "double") word = "real";
  const auto* field = std::find(mtx_field_names.begin(), mtx_field_names.end(), word);
  if (field == mtx_field_names.end()) refuse(word, "real, integer, complex or pattern");
  header.field = static_cast<mtx_field>(field - mtx_field_names.begin());
  const auto symmetry = symmetry_named(word = take_keyword(line));
  if (!symmetry) refuse(word, "general, symmetric, skew-symmetric or hermitian");
  header.symmetry = *symmetry;
  if (line.next_word()) refuse(take_keyword(line), "to end");
  // The mirror images are negative.
  if (header.field == mtx_field::unsigned_integer && symmetry == matrix_symmetry::skew_symmetric)
    header.field = mtx_field::integer;
}

void scan_sizes(line_scanner& line, std::size_t file_bytes, mtx_header& header) {
  header.rows = line.index("number of rows");
  line.next_word();
  header.columns = header.vector ? 1 : line.index("number of columns");
  if (header.symmetry != matrix_symmetry::general && header.rows != header.columns) {
    line.fail(fmt::format("a {} matrix is square, and this is {} x {}",
                          symmetry_name(header.symmetry), header.rows, header.columns));
  }
  if (header.rows > free_rows + rows_per_file_byte * file_bytes) {
    line.fail(
        fmt::format("{} rows are too many for a file of {} bytes: the limit is 2^32, and {} "
                    "more for each byte",
                    header.rows, file_bytes, rows_per_file_byte));
  }
  if (!header.dense) {
    line.next_word();
    header.entries = line.index("number of entries");
  } else if (__builtin_mul_overflow(header.rows, header.columns, &header.entries)) {
    header.entries = SIZE_MAX;
  } else if (header.symmetry != matrix_symmetry::general) {
    header.entries = (header.entries - header.rows) / 2 +
                     (header.symmetry == matrix_symmetry::skew_symmetric ? 0 : header.rows);
  }
  if (line.next_word()) line.fail(fmt::format("{} follows the sizes", excerpt(line.word())));
  if (header.entries > file_bytes) {
    line.fail(fmt::format("the matrix should have {} entries, but the file has only {} bytes",
                          header.entries, file_bytes));
  }
}

/// What the first entry of a pattern shows the field to be. Nothing if these lines have no entry.
std::optional<mtx_field> field_of_first_entry(line_scanner line, const mtx_header& header) {
  while (line.next_line() && line.accept('%')) line.rest_of_line();
  if (line.bytes_left() == 0) return std::nullopt;
  std::size_t words = 0;
  while (!take_keyword(line).empty()) ++words;
  const std::size_t coordinates = header.dense ? 0 : header.vector ? 1 : 2;
  if (words <= coordinates) return mtx_field::pattern;
  return words == coordinates + 1 ? mtx_field::real : mtx_field::complex;
}

}  // namespace

std::string_view field_name(mtx_field field) {
  return mtx_field_names[static_cast<std::size_t>(field)];
}

std::string_view symmetry_name(matrix_symmetry symmetry) {
  return symmetry_names[static_cast<std::size_t>(symmetry)];
}

std::optional<matrix_symmetry> symmetry_named(std::string_view name) {
  const auto* found = std::find(symmetry_names.begin(), symmetry_names.end(), name);
  if (found == symmetry_names.end()) return std::nullopt;
  return static_cast<matrix_symmetry>(found - symmetry_names.begin());
}

mtx_header read_mtx_header(const input_file& file) {
  mtx_header header;
  const std::size_t start = text_start(file);
  bool has_undeclared_values = false;
  scan_header(file, start, [&](line_scanner& line, bool whole) {
    header = {};
    if (!line.next_line()) return false;
    const line_scanner banner = line;
    scan_banner(line, header);
    while (line.next_line() && line.accept('%'))
      header.comments.push_back({0, std::string(line.rest_of_line())});
    if (line.bytes_left() == 0) return false;
    scan_sizes(line, file.size(), header);
    header.end = start + line.offset();
    if (header.field != mtx_field::pattern) return true;

    const std::optional<mtx_field> found = field_of_first_entry(line, header);
    if (!found && !whole) return false;
    header.field = found.value_or(mtx_field::pattern);
    has_undeclared_values = header.field != mtx_field::pattern;
    if (!has_undeclared_values &&
        (header.dense || header.symmetry == matrix_symmetry::skew_symmetric)) {
      banner.fail("a pattern has no values, so it cannot be an array or skew-symmetric");
    }
    return true;
  });
  if (has_undeclared_values) {
    file.note(
        fmt::format("the banner says pattern, but the entries have values; they are read as {}",
                    field_name(header.field)));
  }
  return header;
}

std::string print_mtx_header(const mtx_header& header) {
  std::string text = fmt::format("%%MatrixMarket matrix coordinate {} {}\n",
                                 field_name(header.field), symmetry_name(header.symmetry));
  for (const comment_line& comment : header.comments) text += '%' + comment.text + '\n';
  return text + fmt::format("{} {} {}\n", header.rows, header.columns, header.entries);
}

}  // namespace interlane::detail
