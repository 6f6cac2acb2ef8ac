#pragma once

#include <optional>
#include <span>
#include <string>

#include "interlane/io/writing_back.hpp"

namespace interlane::detail {

/// What a table's metadata keeps under selection_key once `fields` has been applied: the earlier
/// entries that still hold, and when loading those that change values, with the types that they
/// found. Nothing if there are none.
std::optional<std::string> text_to_remember(const selection& fields, const table_outline& table,
                                            bool is_loading);

struct saving_selection {
  selection fields;
  bool is_reversed;
};

/// As selection_to_save(), and whether it took the inverse.
saving_selection choose_direction(const selection& fields, std::vector<table_outline> tables,
                                  file_format format);

}  // namespace interlane::detail
