#include "io/mtx_header.hpp"

#include <algorithm>
#include <array>

#include "io/text.hpp"
#include "io/text_lines.hpp"

namespace interlane::detail {
namespace {

constexpr std::array<std::string_view, 4> mtx_field_names = {"real", "integer", "complex",
                                                             "pattern"};
constexpr std::array<std::string_view, 4> symmetry_names = {"general", "symmetric",
                                                            "skew-symmetric", "hermitian"};

/// An empty row takes memory but no text, so a tiny file could otherwise claim all there is.
constexpr std::size_t free_rows = std::size_t{1} << 24;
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
  if (word != "matrix") refuse(word, "matrix");
  word = take_keyword(line);
  header.dense = word == "array";
  if (!header.dense && word != "coordinate") refuse(word, "coordinate or array");

  word = take_keyword(line);
  if (word == "double") word = "real";
  if (word == "unsigned-integer") word = "integer";  // SciPy writes this.
  const auto* field = std::find(mtx_field_names.begin(), mtx_field_names.end(), word);
  if (field == mtx_field_names.end()) refuse(word, "real, integer, complex or pattern");
  header.field = static_cast<mtx_field>(field - mtx_field_names.begin());
  const auto symmetry = symmetry_named(word = take_keyword(line));
  if (!symmetry) refuse(word, "general, symmetric, skew-symmetric or hermitian");
  header.symmetry = *symmetry;
  if (line.next_word()) refuse(take_keyword(line), "to end");
  if (header.field == mtx_field::pattern &&
      (header.dense || header.symmetry == matrix_symmetry::skew_symmetric)) {
    line.fail("a pattern has no values, so it cannot be an array or skew-symmetric");
  }
}

void scan_sizes(line_scanner& line, std::size_t file_bytes, mtx_header& header) {
  header.rows = line.index("number of rows");
  line.next_word();
  header.columns = line.index("number of columns");
  if (header.symmetry != matrix_symmetry::general && header.rows != header.columns) {
    line.fail(fmt::format("a {} matrix is square, and this is {} x {}",
                          symmetry_name(header.symmetry), header.rows, header.columns));
  }
  if (header.rows > free_rows + rows_per_file_byte * file_bytes) {
    line.fail(
        fmt::format("{} rows are too many for a file of {} bytes: the limit is 2^24, and {} "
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

}  // namespace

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
  const std::size_t end = scan_header(file, text_start(file), [&](line_scanner& line) {
    header = {};
    if (!line.next_line()) return false;
    scan_banner(line, header);
    while (line.next_line()) {
      if (!line.accept('%')) {
        scan_sizes(line, file.size(), header);
        return true;
      }
      header.comments.push_back({0, std::string(line.rest_of_line())});
    }
    return false;
  });
  header.end = end;
  return header;
}

void write_mtx_header(const mtx_header& header, text_writer& out) {
  out.put(fmt::format("%%MatrixMarket matrix coordinate {} {}\n",
                      mtx_field_names[static_cast<std::size_t>(header.field)],
                      symmetry_name(header.symmetry)));
  for (const comment_line& comment : header.comments) out.put('%' + comment.text + '\n');
  out.put(fmt::format("{} {} {}\n", header.rows, header.columns, header.entries));
}

}  // namespace interlane::detail
