#pragma once

// Which of a table's names a name in a selection stands for.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

/// The top-level names of a table, which it borrows.
class name_index {
 public:
  explicit name_index(std::span<const std::string> names);

  std::optional<std::size_t> find(std::string_view name) const;

  /// The names that fit a pattern with stars. Without stars, those of which it is the start, as
  /// `rgb` is of a PLY's properties `rgb[0]` to `rgb[2]`. They come in the order of their numbers
  /// where each star or index stands for digits, and otherwise in the table's.
  std::vector<std::size_t> fitting(std::string_view pattern) const;

  /// Whether some name is `name` with a member or an index after it.
  bool has_parts_of(const std::string& name) const {
    return !starting_with(name + '.').empty() || !starting_with(name + '[').empty();
  }

  /// The names that `path` may be a part of, as `pos.x` is of `pos`.
  std::vector<std::size_t> owners(std::string_view path) const;

 private:
  std::span<const std::size_t> starting_with(std::string_view start) const;

  std::span<const std::string> names_;
  std::vector<std::size_t> sorted_;
};

/// Throws unknown_field_error, which suggests the nearest of `names` or of the record's leaves.
[[noreturn]] void refuse_unknown_field(std::string_view name, const std::vector<std::string>& names,
                                       const std::optional<schema>& record);

}  // namespace interlane::detail
