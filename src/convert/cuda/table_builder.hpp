#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "convert/cuda/launch_side.hpp"

namespace interlane::detail::cuda {

/// Fills the table of one launch: a schedule's passes with their addresses, cut into jobs.
class table_builder {
 public:
  table_builder(std::span<const pass_plan> passes, const launch_side& from, const launch_side& to,
                u32 count, u32 block_records, u32 warps, const u32* misfit);

  const table& head() const { return *head_; }
  std::size_t bytes() const { return next_job_; }
  u32 shared_bytes() const { return shared_bytes_; }

 private:
  struct end_survey;

  template <class T>
  const T& append(u32& next, const T& value);
  void add_pass(const pass_plan& part);
  void add_batch(const pass_plan& part, const stage* stages, const batch_plan& kind);

  void add_changing_batch(const pass_plan& part, const stage* stages, const batch_plan& kind);
  /// Lists the batch's moves, and surveys their two ends.
  std::pair<end_survey, end_survey> add_moves(const pass_plan& part, const stage* stages,
                                              const batch_plan& kind);
  /// `whole` has all the moves of a batch. Each job gets a multiple of `unit` of them, if it can.
  void add_jobs(const pass_plan& part, const batch_plan& kind, job whole, u32 lane_records,
                u32 unit);

  const launch_side& from_;
  const launch_side& to_;
  u32 warps_;
  table* head_;
  u32 shared_bytes_ = 0;
  u32 next_pass_ = sizeof(table);
  u32 next_stage_;
  u32 next_batch_;
  u32 next_move_;
  u32 next_job_;
  alignas(table) std::byte buffer_[largest_table_bytes];
};

}  // namespace interlane::detail::cuda
