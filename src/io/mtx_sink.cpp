#include <algorithm>
#include <cmath>
#include <tuple>

#include "io/formats.hpp"
#include "io/mtx_header.hpp"
#include "ragged/numbers.hpp"

namespace interlane::detail {
namespace {

class mtx_writer {
 public:
  mtx_writer(const dataset& data, const table& rows, matrix_symmetry symmetry)
      : indices_(rows, "indices"), values_(rows, "values"), imaginary_(rows, "imaginary") {
    values_.require_lengths_of(indices_, rows.size());
    imaginary_.require_lengths_of(indices_, rows.size());
    if (imaginary_ && !values_) fail(R"(the list "imaginary" needs the list "values")");
    header_ = {.field = imaginary_                        ? mtx_field::complex
                        : !values_                        ? mtx_field::pattern
                        : is_integer(values_.type().kind) ? mtx_field::integer
                                                          : mtx_field::real,
               .symmetry = symmetry,
               .comments = kept_comments(data.metadata),
               .rows = rows.size(),
               .columns = kept_columns(data.metadata)};
    each_entry([&](std::size_t row, std::uint64_t column, std::size_t) {
      if (column == UINT64_MAX) fail("the index {} has no column, which would be one more", column);
      header_.columns = std::max(header_.columns, column + 1);
      header_.entries += is_written(row, column) ? 1 : 0;
    });
    if (symmetry != matrix_symmetry::general) check_symmetry();
  }

  void write(output_file& file) const {
    text_writer out(file);
    write_mtx_header(header_, out);
    each_entry([&](std::size_t row, std::uint64_t column, std::size_t j) {
      if (!is_written(row, column)) return;
      out.put_index(row + 1);
      out.put(' ');
      out.put_index(column + 1);
      for (const row_numbers* part : {&values_, &imaginary_}) {
        if (!*part) continue;
        out.put(' ');
        out.put(*part, j, header_.field == mtx_field::integer ? scalar::i64 : scalar::f64);
      }
      out.put('\n');
    });
    out.flush();
  }

 private:
  template <class Visit>
  void each_entry(const Visit& visit) const {
    for (std::size_t row = 0; row < header_.rows; ++row) {
      for (std::size_t j = indices_.start(row); j < indices_.start(row + 1); ++j)
        visit(row, indices_.index(j), j);
    }
  }

  bool is_written(std::size_t row, std::uint64_t column) const {
    return header_.symmetry == matrix_symmetry::general || column <= row;
  }

  bool mirrors(std::size_t j, std::size_t image) const {
    const bool skew = header_.symmetry == matrix_symmetry::skew_symmetric;
    const auto same = [&](const row_numbers& list, bool negated) {
      if (!list) return true;
      const long double value = list.value(j);
      const long double other = list.value(image);
      return value == (negated ? -other : other) || (std::isnan(value) && std::isnan(other));
    };
    return same(values_, skew) && same(imaginary_, header_.symmetry != matrix_symmetry::symmetric);
  }

  /// Only one half is written, so the other must follow from it.
  void check_symmetry() {
    const std::string_view name = symmetry_name(header_.symmetry);
    if (header_.columns > header_.rows) {
      fail("a {} matrix is square, and this is {} x {}", name, header_.rows, header_.columns);
    }
    if (header_.symmetry == matrix_symmetry::hermitian && !imaginary_)
      fail("only a complex matrix is hermitian; write this one as symmetric");
    if (header_.symmetry == matrix_symmetry::skew_symmetric && !values_)
      fail("a pattern has no values, so it cannot be skew-symmetric");
    header_.columns = header_.rows;

    using place = std::tuple<std::size_t, std::size_t, std::size_t>;
    std::vector<place> below;
    std::vector<place> above;
    each_entry([&](std::size_t row, std::uint64_t column, std::size_t j) {
      if (column <= row) below.emplace_back(row, column, j);
      if (column >= row) above.emplace_back(column, row, j);
    });
    std::sort(below.begin(), below.end());
    std::sort(above.begin(), above.end());
    const auto [a, b] = std::mismatch(below.begin(), below.end(), above.begin(), above.end(),
                                      [&](const place& one, const place& other) {
                                        return get<0>(one) == get<0>(other) &&
                                               get<1>(one) == get<1>(other) &&
                                               mirrors(get<2>(one), get<2>(other));
                                      });
    if (a == below.end() && b == above.end()) return;
    const auto [row, column, j] = a == below.end() ? *b : b == above.end() ? *a : std::min(*a, *b);
    fail("the matrix is not {0}, by its entries at ({1}, {2}) and ({2}, {1})", name, row + 1,
         column + 1);
  }

  row_numbers indices_;
  row_numbers values_;
  row_numbers imaginary_;
  mtx_header header_;
};

}  // namespace

std::unique_ptr<sink> mtx_sink(output_file& file, const contents& data, matrix_symmetry symmetry) {
  return sparse_rows_sink(data, "Matrix Market", {"indices", "values", "imaginary"},
                          [&file, symmetry](const dataset& held, const table& rows) {
                            mtx_writer(held, rows, symmetry).write(file);
                          });
}

}  // namespace interlane::detail
