#pragma once

#include <cstddef>

#include "algorithm/processor.hpp"
#include "convert/plan_state.hpp"

namespace interlane::detail {

/// As processor::move(), along routes that may change values or leave the processor's device. One
/// side has indices. Records then move by them between that side and a chunk, and are converted
/// between the chunk and the other side.
class indexed_move {
 public:
  indexed_move(const dynamic_view& from, const number_list& from_indices, const dynamic_view& to,
               const processor& on);

  /// Throws value_error if a value of the `count` records that are taken does not fit.
  void check(std::size_t count) const;

  /// Unless it has been checked, it may throw that error when it is half done. `to` is arranged
  /// like the constructor's.
  void run(const dynamic_view& to, const number_list& to_indices, std::size_t count,
           bool is_checked) const;

 private:
  void gather_into(const dynamic_view& chunk, std::size_t first) const;

  shared_plan plan_;
  const converter& direct_;
  dynamic_view from_;
  number_list from_indices_;
  const processor& on_;
  const staged_plan* steps_ = nullptr;  ///< Null if the records need no chunk.
};

}  // namespace interlane::detail
