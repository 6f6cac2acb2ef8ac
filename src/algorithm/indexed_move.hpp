#pragma once

#include <cstddef>
#include <optional>

#include "algorithm/processor.hpp"
#include "convert/staged_plan.hpp"

namespace interlane::detail {

/// As processor::move(), along routes that may change values. One side has indices. Records move by
/// them between that side and a chunk, and change between the chunk and the other side.
class indexed_move {
 public:
  indexed_move(routing routes, const dynamic_view& from, const number_list& from_indices,
               const processor& on);

  /// Throws value_error if a value of the `count` records that are taken does not fit.
  void check(std::size_t count) const;

  /// Unless it has been checked, it may throw that error when it is half done.
  void run(const dynamic_view& to, const number_list& to_indices, std::size_t count,
           bool is_checked) const;

 private:
  void gather_into(const dynamic_view& chunk, std::size_t first) const;

  routing routes_;
  dynamic_view from_;
  number_list from_indices_;
  const processor& on_;
  std::optional<staged_plan> steps_;  ///< Nothing if no value changes.
};

}  // namespace interlane::detail
