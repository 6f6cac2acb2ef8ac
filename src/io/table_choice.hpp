#pragma once

// A selection is for one table, and a file may have thousands. This deals out its entries.

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "interlane/io/writing_back.hpp"
#include "interlane/record/selection.hpp"
#include "io/contents.hpp"
#include "record/name_patterns.hpp"

namespace interlane::detail {

/// Finds the tables that have a name, without trying each table.
class table_finder {
 public:
  /// A name as each table that has it calls it, by the table's index.
  using holders = std::map<std::size_t, std::string>;

  explicit table_finder(std::vector<table_outline> tables);
  table_finder(const table_finder&) = delete;
  table_finder& operator=(const table_finder&) = delete;

  const std::vector<table_outline>& tables() const { return tables_; }

  holders find(const std::string& name) const;

  /// The tables whose name and a dot start this one, whether or not they have the rest.
  holders named_in(const std::string& name) const;

  /// Throws unknown_field_error.
  [[noreturn]] void refuse(const std::string& name) const;

 private:
  bool has(std::size_t table, const std::string& name) const;

  std::vector<table_outline> tables_;
  std::map<std::string_view, std::size_t> tables_by_name_;
  std::deque<std::vector<std::string>> own_names_;  ///< Of each table.
  std::vector<name_index> indices_;                 ///< Likewise.
  std::vector<std::string> names_;                  ///< Of all tables, each once.
  std::vector<std::vector<std::size_t>> owners_;    ///< The tables that have each of those.
  std::optional<name_index> index_;
};

std::vector<table_outline> outlines_of(const contents& data);

/// The entries that are for each table, by the table's index, with `vertex.x` turned into `x`.
/// Throws unknown_field_error for a name that no table has, unless its entry has `missing`.
using dealt_entries = std::map<std::size_t, std::vector<selection_entry>>;
dealt_entries entries_by_table(const table_finder& finder,
                               std::span<const selection_entry> entries);

/// The same for a whole selection. Without entries it is for every table, and a matrix for the
/// only one.
dealt_entries entries_by_table(const contents& data, const selection& fields);

/// The index of the only table that has records, or else 0. Throws argument_error if several have.
std::size_t only_table_in(const contents& data);

/// Of the tables that have any of the fields: `vertex`, or else the only one with records.
std::size_t main_table_in(const contents& data, const selection& fields);

}  // namespace interlane::detail
