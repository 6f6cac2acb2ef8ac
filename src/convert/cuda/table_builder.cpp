#include "convert/cuda/table_builder.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace interlane::detail::cuda {
namespace {

/// What the addresses at one end of a batch have in common.
struct batch_end {
  bool staged = false;
  u64 alignment = 0;
  u64 vector_alignment = 0;

  access kind(u32 size, bool vectors) const {
    if (staged)
      return alignment % std::min(size, 4U) == 0 ? access::staged : access::staged_misaligned;
    return vectors || alignment % size == 0 ? access::global : access::global_misaligned;
  }
};

}  // namespace

template <class T>
const T& table_builder::append(u32& next, const T& value) {
  return *new (buffer_ + std::exchange(next, next + sizeof(T))) T(value);
}

table_builder::table_builder(std::span<const pass_plan> passes, const launch_side& from,
                             const launch_side& to, u32 count, u32 block_records, u32 warps)
    : from_(from), to_(to), warps_(warps) {
  std::size_t stages = 0;
  std::size_t moves = 0;
  for (const pass_plan& part : passes) {
    stages += part.stages.size();
    moves += part.moves.size();
  }
  next_stage_ =
      static_cast<u32>(round_up(sizeof(table) + passes.size() * sizeof(pass), alignof(table)));
  next_move_ = static_cast<u32>(round_up(next_stage_ + stages * sizeof(stage), alignof(table)));
  next_job_ = static_cast<u32>(next_move_ + moves * sizeof(move));
  const u32 slices = divide_up(block_records, slice_records);
  head_ = new (buffer_) table{count,
                              block_records,
                              static_cast<u32>(std::bit_width(slices - 1)),
                              divisor::of(static_cast<u32>(passes.size())),
                              from.tiles(),
                              to.tiles(),
                              next_move_};
  for (const pass_plan& part : passes) add_pass(part);
}

void table_builder::add_pass(const pass_plan& part) {
  const auto loads = static_cast<u32>(part.loads);
  pass made{next_stage_, loads, static_cast<u32>(part.stages.size()) - loads, 0, next_job_, 0};
  u32 offset = 0;
  for (std::size_t i = 0; i < part.stages.size(); ++i) {
    const stage_plan& plan = part.stages[i];
    const launch_side& owner = i < loads ? from_ : to_;
    const stage& placed =
        append(next_stage_, owner.place_stage(plan, offset, head_->block_records, i < loads));
    if (placed.cleared_bytes != 0) made.clears = made.stores;
    offset += static_cast<u32>(plan.shared_bytes(head_->block_records / owner.width()));
  }
  shared_bytes_ = std::max(shared_bytes_, offset);
  for (const batch& kind : part.batches)
    add_batch(part, head_->array_at<stage>(made.stages_at), kind);
  made.jobs = static_cast<u32>((next_job_ - made.jobs_at) / sizeof(job));
  append(next_pass_, made);
}

void table_builder::add_batch(const pass_plan& part, const stage* stages, const batch& kind) {
  const auto locate = [&](const launch_side& owner, const end_plan& end, batch_end& common) {
    endpoint at{};
    common.staged = end.stage != unstaged;
    if (common.staged) {
      const stage& copy = stages[end.stage];
      const auto within = static_cast<u32>(end.place.offset - part.stages[end.stage].begin);
      at = endpoint::in_stage(copy.offset + within, copy.pitch, copy.order);
    } else {
      at = owner.global(end.place);
      common.vector_alignment |= owner.vector_alignment(at);
    }
    common.alignment |= owner.alignment(at, kind.lane_step);
    return at;
  };
  const std::size_t first_move = (next_move_ - head_->moves_at) / sizeof(move);
  batch_end from;
  batch_end to;
  for (const move_plan& ends : std::span(part.moves).subspan(kind.first_move, kind.moves)) {
    append(next_move_, move{locate(from_, ends.from, from), locate(to_, ends.to, to)});
  }
  const u32 vector_bytes = vector_records(kind.size) * kind.size;
  const bool whole_vectors = from.vector_alignment % vector_bytes == 0;
  const bool by_word = kind.size == 4 && from_.width() == 1 && from.vector_alignment % 4 == 0;
  const bool vectors =
      kind.vectors && (whole_vectors || by_word) && to.vector_alignment % vector_bytes == 0;
  const access source =
      vectors && !whole_vectors ? access::global_by_word : from.kind(kind.size, vectors);
  const u32 lane_records = vectors ? vector_records(kind.size) : 1;

  // Long jobs cost least, but every warp wants its share of the pass.
  const std::size_t tasks = (part.moves.size() * 4 / lane_records) << head_->slice_shift;
  const auto share = divide_up<std::size_t>(tasks, warps_);
  const std::size_t jobs = divide_up(
      kind.moves, from.staged ? share : std::min<std::size_t>(share, load_depth(vector_bytes)));
  for (std::size_t i = 0; i < jobs; ++i) {
    const std::size_t begin = kind.moves * i / jobs;
    const std::size_t end = kind.moves * (i + 1) / jobs;
    for (u32 record = 0; record < slice_records; record += warp_lanes * lane_records) {
      append(next_job_, job{static_cast<u16>(first_move + begin), static_cast<u16>(end - begin),
                            kind.lane_step, static_cast<u16>(record), kind.size,
                            static_cast<u8>(lane_records), source, to.kind(kind.size, vectors)});
    }
  }
}

}  // namespace interlane::detail::cuda
