#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "convert/cuda/launch_side.hpp"

namespace interlane::detail::cuda {

/// How a launch's records are shared out.
struct block_shape {
  u32 records;
  u32 warps;
  /// Above 1 the table is packed: it lists moves again for later records, so that one job's set-up
  /// serves up to this many slices. Every block must then be full.
  u32 joined_slices = 1;
  /// Whether a job may have access::global_spread. That too needs full blocks, and no tiles.
  bool may_spread = false;
};

/// Fills the table of one launch: a schedule's passes with their addresses, cut into jobs.
class table_builder {
 public:
  table_builder(std::span<const pass_plan> passes, const launch_side& from, const launch_side& to,
                u32 count, const block_shape& blocks, const u32* misfit);

  const table& head() const { return *head_; }
  std::size_t bytes() const { return next_job_; }
  u32 shared_bytes() const { return shared_bytes_; }
  extra needs() const { return needs_; }

 private:
  struct end_survey;

  template <class T>
  const T& append(u32& next, const T& value);
  /// The bytes that a block reads of a source group, or 0 if those cannot be prefetched.
  u32 prefetch_bytes(std::size_t group) const;
  void add_pass(const pass_plan& part);
  void add_batch(const pass_plan& part, const stage* stages, const batch_plan& kind);

  void add_changing_batch(const pass_plan& part, const stage* stages, const batch_plan& kind);
  /// Lists the batch's moves, and surveys their two ends.
  std::pair<end_survey, end_survey> add_moves(const pass_plan& part, const stage* stages,
                                              const batch_plan& kind);
  /// Returns over how many times a warp's records it has spread a job's moves.
  u32 pack_job(const job& task, const changing_batch& common);
  /// The same move for a later record, which is whole tiles away. A constant's stride is 0.
  move further_on(const move& ends, const batch& common, u32 records) const;
  /// Lists a job for each stretch of `records` before `end`.
  void add_job(job task, u32 records, u32 end);

  const launch_side& from_;
  const launch_side& to_;
  block_shape blocks_;
  table* head_;
  u32 shared_bytes_ = 0;
  extra needs_ = extra::none;
  u32 prefetch_lead_ = 0;  ///< In blocks. With 0, nothing is prefetched.
  u32 next_pass_ = sizeof(table);
  u32 next_stage_;
  u32 next_prefetch_;
  u32 next_batch_;
  u32 next_move_;
  u32 next_job_;
  alignas(table) std::byte buffer_[largest_table_bytes];
};

}  // namespace interlane::detail::cuda
