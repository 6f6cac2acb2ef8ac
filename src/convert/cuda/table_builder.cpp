#include "convert/cuda/table_builder.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace interlane::detail::cuda {
namespace {

/// What the addresses at one end of a batch have in common.
struct end_survey {
  batch_end common{};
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
  std::size_t batches = 0;
  std::size_t moves = 0;
  for (const pass_plan& part : passes) {
    stages += part.stages.size();
    batches += part.batches.size();
    moves += part.moves.size();
  }
  next_stage_ =
      static_cast<u32>(round_up(sizeof(table) + passes.size() * sizeof(pass), alignof(stage)));
  next_batch_ = static_cast<u32>(next_stage_ + stages * sizeof(stage));
  next_move_ = static_cast<u32>(next_batch_ + batches * sizeof(batch));
  next_job_ = static_cast<u32>(next_move_ + moves * sizeof(move));
  const u32 slices = divide_up(block_records, slice_records);
  head_ = new (buffer_) table{count,
                              block_records,
                              static_cast<u32>(std::bit_width(slices - 1)),
                              divisor::of(static_cast<u32>(passes.size())),
                              from.tiles(),
                              to.tiles()};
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
  for (const batch_plan& kind : part.batches)
    add_batch(part, head_->array_at<stage>(made.stages_at), kind);
  made.jobs = static_cast<u32>((next_job_ - made.jobs_at) / sizeof(job));
  append(next_pass_, made);
}

void table_builder::add_batch(const pass_plan& part, const stage* stages, const batch_plan& kind) {
  const auto locate = [&](const launch_side& owner, const end_plan& end, end_survey& found) {
    endpoint at{};
    found.staged = end.stage != unstaged;
    if (found.staged) {
      const stage& copy = stages[end.stage];
      at = {copy.offset + end.place.offset - part.stages[end.stage].begin, copy.pitch};
      found.common.order = copy.order;
    } else {
      at = owner.global(end.place);
      found.vector_alignment |= owner.vector_alignment(at);
    }
    found.common.stride = at.stride;
    found.alignment |= owner.alignment(at, kind.lane_step);
    return at.address;
  };
  const u32 moves_at = next_move_;
  end_survey from;
  end_survey to;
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
  const auto batch_at = static_cast<u16>(next_batch_);
  append(next_batch_, batch{from.common, to.common});

  // Long jobs cost least, but every warp wants its share of the pass.
  const std::size_t tasks = (part.moves.size() * 4 / lane_records) << head_->slice_shift;
  const std::size_t jobs =
      divide_up(kind.moves, std::min(divide_up<std::size_t>(tasks, warps_), kind.most_job_moves));
  for (std::size_t i = 0; i < jobs; ++i) {
    const std::size_t begin = kind.moves * i / jobs;
    const std::size_t end = kind.moves * (i + 1) / jobs;
    for (u32 record = 0; record < slice_records; record += warp_lanes * lane_records) {
      append(next_job_,
             job{batch_at, static_cast<u16>(moves_at + begin * sizeof(move)),
                 static_cast<u16>(end - begin), kind.lane_step, static_cast<u8>(record), kind.size,
                 static_cast<u8>(lane_records), source, to.kind(kind.size, vectors)});
    }
  }
}

}  // namespace interlane::detail::cuda
