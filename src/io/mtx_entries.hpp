#pragma once

// The entries of a Matrix Market file, parsed piece by piece in the file's order.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "io/mtx_header.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"

namespace interlane::detail {

inline constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// Thrown for a number that the banner's type of integer does not hold.
struct mtx_misfit {
  bool is_integer;  ///< One that fits 64 bits, with or without a sign.
};

template <class Index>
struct mtx_piece {
  struct entry {
    Index row;
    Index column;
    std::uint64_t value;  ///< The bits of an f64 or an integer.
  };

  std::vector<entry> entries;
  std::vector<std::uint64_t> imaginary;
  std::vector<comment_line> comments;
  std::size_t least_row = SIZE_MAX;
  std::size_t most_row = 0;
  bool above = false;  ///< Whether an entry lies above the diagonal.
  bool below = false;

  void cover(const entry& next) {
    least_row = std::min<std::size_t>(least_row, next.row);
    most_row = std::max<std::size_t>(most_row, next.row);
    above |= next.row < next.column;
    below |= next.row > next.column;
  }
};

/// A copy goes on from the same place.
template <class Index>
class mtx_parser {
 public:
  using piece = mtx_piece<Index>;

  mtx_parser(const input_file& file, const mtx_header& header, unsigned threads,
             text_pieces::pace speed)
      : file_(&file), header_(header), text_(file, header.end, threads, speed) {
    header_.comments.clear();
  }

  unsigned threads() const { return text_.threads(); }
  bool done() const { return text_.done(); }

  /// From here on, reals are checked but read as zeros, which is much faster.
  void pass_over_reals() {
    passes_reals_ =
        header_.field == mtx_field::real && header_.symmetry != matrix_symmetry::skew_symmetric;
  }

  /// The next pieces. With the last of them, it checks the number of entries.
  std::vector<piece> step() {
    std::vector<piece> pieces = text_.step([&](line_scanner& lines) { return parse(lines); });
    for (const piece& part : pieces) found_ += part.entries.size();
    if (done() && found_ != header_.entries)
      file_->fail("the sizes declare {} entries, but the file has {}", header_.entries, found_);
    if (header_.dense) place_dense_entries(pieces);
    return pieces;
  }

  /// A step of the second pass. The first found that every value fits the header's type.
  std::vector<piece> step_again() {
    try {
      return step();
    } catch (const mtx_misfit&) {
      file_->fail_as_changed();
    }
  }

  void note_oddities() const { text_.note_oddities(); }

 private:
  // Kept out of line, so that scan_coordinate() is small enough to inline.
  [[noreturn, gnu::noinline]] static void refuse_coordinate(const line_scanner& line,
                                                            const char* role, std::uint64_t number,
                                                            std::size_t extent) {
    line.fail(fmt::format("the {} is {}, and must be from 1 to {}", role, number, extent));
  }

  static Index scan_coordinate(line_scanner& line, const char* role, std::size_t extent) {
    const std::uint64_t number = line.index(role);
    if (number - 1 >= extent) refuse_coordinate(line, role, number, extent);
    line.next_word();
    return static_cast<Index>(number - 1);
  }

  std::uint64_t scan_value(line_scanner& line) const {
    if (header_.field == mtx_field::pattern) return 0;
    if (passes_reals_) {
      line.pass_real("value");
      return 0;
    }
    if (header_.field == mtx_field::real || header_.field == mtx_field::complex)
      return std::bit_cast<std::uint64_t>(line.number<double>("value"));
    try {
      if (header_.field == mtx_field::integer) return line.number<std::int64_t>("value");
      return line.index("value");
    } catch (const line_fault&) {
      const auto parsed = parse_unusual_real<long double>(line.word());
      if (!parsed) throw;
      const long double value = parsed->value;
      throw mtx_misfit{value == std::floor(value) && value >= -0x1p63L && value < 0x1p64L};
    }
  }

  std::uint64_t scan_imaginary(line_scanner& line, const typename piece::entry& next) const {
    const bool should_be_zero =
        header_.symmetry == matrix_symmetry::hermitian && !header_.dense && next.row == next.column;
    const std::string_view written = should_be_zero ? line.word() : std::string_view();
    const auto value = line.number<double>("imaginary part");
    if (should_be_zero && value != 0) line.notice(oddity::hermitian_diagonal, written);
    return std::bit_cast<std::uint64_t>(value);
  }

  piece parse(line_scanner& line) const {
    piece part;
    const double share =
        static_cast<double>(line.bytes_left()) / static_cast<double>(file_->size());
    part.entries.reserve(
        static_cast<std::size_t>(1.2 * share * static_cast<double>(header_.entries)));
    const bool complex = header_.field == mtx_field::complex;
    const bool skew = header_.symmetry == matrix_symmetry::skew_symmetric;
    while (line.next_line()) {
      if (line.accept('%')) [[unlikely]] {
        part.comments.push_back({0, std::string(line.rest_of_line())});
        continue;
      }
      typename piece::entry next{};
      if (!header_.dense) {
        next.row = scan_coordinate(line, "row", header_.rows);
        if (!header_.vector) next.column = scan_coordinate(line, "column", header_.columns);
        part.cover(next);
      }
      const std::string_view written = skew ? line.word() : std::string_view();
      next.value = scan_value(line);
      if (complex) {
        line.next_word();
        part.imaginary.push_back(scan_imaginary(line, next));
      }
      if (skew) check_skew_entry(line, next, complex ? part.imaginary.back() : 0, written);
      if (line.next_word()) [[unlikely]]
        line.fail(fmt::format("{} follows a whole entry", excerpt(line.word())));
      part.entries.push_back(next);
    }
    return part;
  }

  void check_skew_entry(line_scanner& line, const typename piece::entry& next,
                        std::uint64_t imaginary, std::string_view written) const {
    if (header_.field == mtx_field::integer && next.value == sign_bit)
      line.fail("the mirror image of -2^63 does not fit 64 bits");
    if (!header_.dense && next.row == next.column && ((next.value | imaginary) & ~sign_bit) != 0)
      line.notice(oddity::skew_diagonal, written);
  }

  /// The first row that an array lists of a column.
  std::size_t top_of(std::size_t column) const {
    if (header_.symmetry == matrix_symmetry::general) return 0;
    return column + (header_.symmetry == matrix_symmetry::skew_symmetric ? 1 : 0);
  }

  void place_dense_entries(std::vector<piece>& pieces) {
    for (piece& part : pieces) {
      for (auto& next : part.entries) {
        next.row = static_cast<Index>(row_);
        next.column = static_cast<Index>(column_);
        part.cover(next);
        if (++row_ == header_.rows) row_ = top_of(++column_);
      }
    }
  }

  const input_file* file_;
  mtx_header header_;
  text_pieces text_;
  bool passes_reals_ = false;
  std::size_t found_ = 0;
  std::size_t column_ = 0;  ///< The place of an array's next entry.
  std::size_t row_ = top_of(0);
};

}  // namespace interlane::detail
