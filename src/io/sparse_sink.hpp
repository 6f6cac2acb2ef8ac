#pragma once

// What the writers of LIBSVM and Matrix Market share.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "io/sparse_rows.hpp"
#include "io/text_writer.hpp"

namespace interlane::detail {

/// Writes number `j` of a list. With `as_real` it will be read as an `f64`, which must hold it.
void put_number(text_writer& out, const row_numbers& list, std::size_t j, bool as_real = true);

/// Likewise the sum of the numbers at these places.
void put_sum(text_writer& out, const row_numbers& list, std::span<const std::size_t> places);

/// Cuts the one table of sparse rows into chunks.
class sparse_sink : public sink {
 public:
  std::unique_ptr<table_writer> write(std::size_t table) final;

  /// `first` is the number of the chunk's first record.
  virtual void write_chunk(const table& chunk, std::size_t first) = 0;

 protected:
  /// Checks that there is one table, with a list `indices` and only fields and lists of these
  /// names.
  sparse_sink(const contents& data, std::string_view format,
              std::initializer_list<std::string_view> names);

  const table_info& rows() const { return rows_; }
  std::size_t entries() const { return rows_.lists[index_of(rows_.lists, "indices")].values; }

  /// That of the list or the field of this name, if there is one.
  std::optional<leaf_type> type_of(std::string_view name) const;

 private:
  const table_info& rows_;
};

}  // namespace interlane::detail
