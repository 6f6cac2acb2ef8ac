#pragma once

// The head of a Matrix Market file: the banner, comments, and the line of sizes.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/file.hpp"
#include "io/format_traits.hpp"
#include "io/input_file.hpp"
#include "io/sparse_rows.hpp"

namespace interlane::detail {

enum class mtx_field { real, integer, unsigned_integer, complex, pattern };

struct mtx_header {
  bool dense = false;   ///< An array, column by column, and not coordinates.
  bool vector = false;  ///< One column, which neither the sizes nor the entries name.
  mtx_field field = mtx_field::real;
  matrix_symmetry symmetry = matrix_symmetry::general;
  std::vector<comment_line> comments = {};
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t entries = 0;  ///< As stored, before any are mirrored.
  std::size_t end = 0;      ///< Where it ends in the file.
};

std::string_view field_name(mtx_field field);
std::string_view symmetry_name(matrix_symmetry symmetry);
std::optional<matrix_symmetry> symmetry_named(std::string_view name);

/// Checks the sizes against the file's. A pattern whose first entry has a value is taken as real
/// or complex, with a note.
mtx_header read_mtx_header(const input_file& file);

/// As coordinates.
std::string print_mtx_header(const mtx_header& header);

/// Streamed, it parses the file to measure it, and again to read. That takes bounded memory if the
/// entries come row by row, and otherwise that of the rows themselves.
std::unique_ptr<source> mtx_source(const input_file& file, const load_options& options,
                                   reading way);

}  // namespace interlane::detail
