// Pieces of the file are parsed side by side. Then each thread takes a band of rows, and moves the
// entries of its band into place in the file's order.

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/mtx_header.hpp"
#include "io/text.hpp"
#include "io/text_lines.hpp"
#include "ragged/table.hpp"

namespace interlane::detail {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

template <class Index>
class mtx_reader {
 public:
  mtx_reader(const input_file& file, const mtx_header& header, unsigned threads)
      : file_(file), header_(header), threads_(threads_for(file.size(), threads)) {}

  void read_into(dataset& data) {
    pieces_.resize(piece_count(file_, header_.end));
    scan_lines(file_, header_.end, threads_,
               [&](std::size_t i, line_scanner& lines) { scan(lines, pieces_[i]); });
    std::size_t found = 0;
    for (const piece& part : pieces_) found += part.entries.size();
    if (found != header_.entries) {
      file_.fail("the sizes declare {} entries, but the file has {}", header_.entries, found);
    }
    if (header_.dense) place_dense_entries();
    if (mirrored_) refuse_both_halves();
    for (const piece& part : pieces_) keep_comments(part.comments, data);
    data.tables.push_back(gather_rows());
  }

 private:
  struct entry {
    Index row;
    Index column;
    std::uint64_t value;  ///< The bits of an f64 or an i64.
  };

  struct piece {
    std::vector<entry> entries;
    std::vector<std::uint64_t> imaginary;
    std::vector<comment_line> comments;
    std::size_t least_row = SIZE_MAX;
    std::size_t most_row = 0;
    bool above = false;
    bool below = false;
  };

  Index scan_coordinate(line_scanner& line, const char* role, std::size_t extent) const {
    const std::uint64_t number = line.index(role);
    if (number - 1 >= extent) [[unlikely]]
      line.fail(fmt::format("the {} is {}, and must be from 1 to {}", role, number, extent));
    line.next_word();
    return static_cast<Index>(number - 1);
  }

  void scan(line_scanner& line, piece& done) const {
    piece part;
    const double share = static_cast<double>(line.bytes_left()) / static_cast<double>(file_.size());
    part.entries.reserve(
        static_cast<std::size_t>(1.2 * share * static_cast<double>(header_.entries)));
    while (line.next_line()) {
      if (line.accept('%')) [[unlikely]] {
        part.comments.push_back({0, std::string(line.rest_of_line())});
        continue;
      }
      entry next{};
      if (!header_.dense) {
        next.row = scan_coordinate(line, "row", header_.rows);
        next.column = scan_coordinate(line, "column", header_.columns);
      }
      if (header_.field == mtx_field::integer) {
        next.value = line.number<std::int64_t>("value");
      } else if (header_.field != mtx_field::pattern) {
        next.value = std::bit_cast<std::uint64_t>(line.number<double>("value"));
      }
      if (complex_) {
        line.next_word();
        part.imaginary.push_back(
            std::bit_cast<std::uint64_t>(line.number<double>("imaginary part")));
      }
      if (skew_) check_skew_entry(line, next, complex_ ? part.imaginary.back() : 0);
      if (line.next_word()) [[unlikely]]
        line.fail(fmt::format("{} follows a whole entry", excerpt(line.word())));
      part.least_row = std::min<std::size_t>(part.least_row, next.row);
      part.most_row = std::max<std::size_t>(part.most_row, next.row);
      part.above |= next.row < next.column;
      part.below |= next.row > next.column;
      part.entries.push_back(next);
    }
    done = std::move(part);
  }

  void check_skew_entry(const line_scanner& line, const entry& next,
                        std::uint64_t imaginary) const {
    if (header_.field == mtx_field::integer && next.value == sign_bit)
      line.fail("the mirror image of -2^63 does not fit 64 bits");
    if (!header_.dense && next.row == next.column && ((next.value | imaginary) & ~sign_bit) != 0)
      line.fail("the diagonal of a skew-symmetric matrix is zero");
  }

  void place_dense_entries() {
    const auto top = [&](std::size_t column) { return mirrored_ ? column + (skew_ ? 1 : 0) : 0; };
    std::size_t column = 0;
    std::size_t row = top(column);
    for (piece& part : pieces_) {
      part.least_row = 0;
      part.most_row = header_.rows;
      for (entry& next : part.entries) {
        next.row = static_cast<Index>(row);
        next.column = static_cast<Index>(column);
        if (++row == header_.rows) row = top(++column);
      }
    }
  }

  /// Mirroring an entry whose mirror image is listed too would silently double it.
  void refuse_both_halves() const {
    if (std::none_of(pieces_.begin(), pieces_.end(),
                     [](const piece& part) { return part.above; }) ||
        std::none_of(pieces_.begin(), pieces_.end(),
                     [](const piece& part) { return part.below; })) {
      return;
    }
    std::vector<std::pair<Index, Index>> above;
    for (const piece& part : pieces_) {
      for (const entry& next : part.entries) {
        if (next.row < next.column) above.emplace_back(next.column, next.row);
      }
    }
    std::sort(above.begin(), above.end());
    for (const piece& part : pieces_) {
      for (const entry& next : part.entries) {
        if (!std::binary_search(above.begin(), above.end(), std::pair(next.row, next.column)))
          continue;
        file_.fail(
            "a {0} file lists one half, but this has both ({1}, {2}) and ({2}, {1}); if it "
            "lists every entry, write general in its banner",
            symmetry_name(header_.symmetry), next.row + 1, next.column + 1);
      }
    }
  }

  /// Calls `visit(row, column, piece, number, is_mirror_image)` for each entry, with one thread for
  /// each row.
  template <class Visit>
  void each_entry(const Visit& visit) const {
    run_chunks(threads_, header_.rows, divide_up<std::size_t>(header_.rows, threads_),
               [&](std::size_t first, std::size_t count) {
                 for (const piece& part : pieces_) {
                   if (!mirrored_ && (part.most_row < first || part.least_row >= first + count))
                     continue;
                   for (std::size_t i = 0; i < part.entries.size(); ++i) {
                     const auto [row, column, value] = part.entries[i];
                     if (row - first < count) visit(row, column, part, i, false);
                     if (mirrored_ && column - first < count && row != column)
                       visit(column, row, part, i, true);
                   }
                 }
               });
  }

  table gather_rows() const {
    dynamic_vector starts("offset:i64", "aos", header_.rows + 1);
    // Row r counts and then advances in entry r + 1, which ends as the start of the next row.
    auto* cursors = items_of<std::size_t>(starts) + 1;
    each_entry([=](std::size_t row, Index, const piece&, std::size_t, bool) { ++cursors[row]; });
    std::size_t total = 0;
    for (std::size_t row = 0; row < header_.rows; ++row)
      total += std::exchange(cursors[row], total);

    const bool integer = header_.field == mtx_field::integer;
    const bool pattern = header_.field == mtx_field::pattern;
    dynamic_vector indices = make_array(type_of_leaf<Index>(), total);
    dynamic_vector values =
        make_array(leaf_type::of(integer ? scalar::i64 : scalar::f64), pattern ? 0 : total);
    dynamic_vector imaginary = make_array(leaf_type::of(scalar::f64), complex_ ? total : 0);
    const bool conjugate = header_.symmetry == matrix_symmetry::hermitian;
    each_entry([&, to_index = items_of<Index>(indices), to_value = items_of<std::uint64_t>(values)](
                   std::size_t row, Index column, const piece& part, std::size_t i, bool mirror) {
      const std::size_t at = cursors[row]++;
      to_index[at] = column;
      if (pattern) return;
      const std::uint64_t value = part.entries[i].value;
      to_value[at] = !(mirror && skew_) ? value : integer ? 0 - value : value ^ sign_bit;
      if (!complex_) return;
      items_of<std::uint64_t>(imaginary)[at] =
          part.imaginary[i] ^ (mirror && (skew_ || conjugate) ? sign_bit : 0);
    });

    table rows;
    rows.lists.reserve(3);
    rows.lists.push_back({"indices", std::move(starts), std::move(indices)});
    if (!pattern) rows.lists.push_back({"values", rows.lists[0].offsets, std::move(values)});
    if (complex_) rows.lists.push_back({"imaginary", rows.lists[0].offsets, std::move(imaginary)});
    return rows;
  }

  const input_file& file_;
  const mtx_header& header_;
  unsigned threads_;
  bool mirrored_ = header_.symmetry != matrix_symmetry::general;
  bool skew_ = header_.symmetry == matrix_symmetry::skew_symmetric;
  bool complex_ = header_.field == mtx_field::complex;
  std::vector<piece> pieces_;
};

}  // namespace

std::unique_ptr<source> mtx_source(const input_file& file, unsigned threads) {
  const mtx_header header = read_mtx_header(file);
  dataset data;
  keep_comments(header.comments, data);
  if (std::max(header.rows, header.columns) > UINT32_MAX) {
    mtx_reader<std::uint64_t>(file, header, threads).read_into(data);
  } else {
    mtx_reader<std::uint32_t>(file, header, threads).read_into(data);
  }
  data.metadata[columns_key] = std::to_string(header.columns);
  return owning_source(std::move(data));
}

}  // namespace interlane::detail
