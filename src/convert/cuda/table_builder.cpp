#include "convert/cuda/table_builder.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace interlane::detail::cuda {

/// What the addresses at one end of a batch have in common.
struct table_builder::end_survey {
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

template <class T>
const T& table_builder::append(u32& next, const T& value) {
  return *new (buffer_ + std::exchange(next, next + sizeof(T))) T(value);
}

table_builder::table_builder(std::span<const pass_plan> passes, const launch_side& from,
                             const launch_side& to, u32 count, u32 block_records, u32 warps,
                             const u32* misfit)
    : from_(from), to_(to), warps_(warps) {
  std::size_t stages = 0;
  std::size_t batch_bytes = 0;
  std::size_t moves = 0;
  for (const pass_plan& part : passes) {
    stages += part.stages.size();
    batch_bytes +=
        part.batches.size() * (part.changes_values ? sizeof(changing_batch) : sizeof(batch));
    for (const batch_plan& kind : part.batches)
      moves += kind.moves * (kind.change && kind.change->steps.scaling != scaling::none ? 2 : 1);
  }
  next_stage_ =
      static_cast<u32>(round_up(sizeof(table) + passes.size() * sizeof(pass), alignof(stage)));
  next_batch_ = static_cast<u32>(next_stage_ + stages * sizeof(stage));
  next_move_ = static_cast<u32>(next_batch_ + batch_bytes);
  next_job_ = static_cast<u32>(next_move_ + moves * sizeof(move));
  const u32 slices = divide_up(block_records, slice_records);
  head_ = new (buffer_) table{count,
                              block_records,
                              static_cast<u32>(std::bit_width(slices - 1)),
                              divisor::of(static_cast<u32>(passes.size())),
                              from.tiles(),
                              to.tiles(),
                              reinterpret_cast<std::uintptr_t>(misfit)};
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
  const auto* stages = head_->array_at<stage>(made.stages_at);
  for (const batch_plan& kind : part.batches)
    kind.change ? add_changing_batch(part, stages, kind) : add_batch(part, stages, kind);
  made.jobs = static_cast<u32>((next_job_ - made.jobs_at) / sizeof(job));
  append(next_pass_, made);
}

std::pair<table_builder::end_survey, table_builder::end_survey> table_builder::add_moves(
    const pass_plan& part, const stage* stages, const batch_plan& kind) {
  const auto locate = [&](const launch_side& owner, const end_plan& end, u32 lane_step,
                          end_survey& found) {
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
    found.alignment |= owner.alignment(at, lane_step);
    return at.address;
  };
  const bool is_constant = kind.change && kind.change->steps.from_size == 0;
  const u32 source_step = kind.change ? kind.change->source_lane_step : kind.lane_step;
  end_survey from;
  end_survey to;
  for (const move_plan& ends : std::span(part.moves).subspan(kind.first_move, kind.moves)) {
    append(next_move_,
           move{is_constant ? ends.operands.scale : locate(from_, ends.from, source_step, from),
                part.results == output::dropped ? 0 : locate(to_, ends.to, kind.lane_step, to)});
  }
  return {from, to};
}

void table_builder::add_batch(const pass_plan& part, const stage* stages, const batch_plan& kind) {
  const auto moves_at = static_cast<u16>(next_move_);
  const auto [from, to] = add_moves(part, stages, kind);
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
  add_jobs(part, kind,
           job{batch_at, moves_at, 0, kind.lane_step, 0, kind.size, static_cast<u8>(lane_records),
               source, to.kind(kind.size, vectors)},
           lane_records, 1);
}

void table_builder::add_changing_batch(const pass_plan& part, const stage* stages,
                                       const batch_plan& kind) {
  const auto moves_at = static_cast<u16>(next_move_);
  const auto [from, to] = add_moves(part, stages, kind);
  changing_batch common = *kind.change;
  common.from = from.common;
  common.to = to.common;
  common.operands_after = static_cast<u16>(next_move_ - moves_at);
  for (std::size_t i = 0; common.steps.scaling != scaling::none && i < kind.moves; ++i)
    append(next_move_, part.moves[kind.first_move + i].operands);
  const auto batch_at = static_cast<u16>(next_batch_);
  append(next_batch_, common);

  const u32 from_size = std::max<u32>(common.steps.from_size, 1);
  const u32 to_size = common.steps.to_size;
  const u32 lane_records = vector_records(kind.size);
  // Neighbouring records of a tile must lie in the same one.
  const auto is_whole = [&](const launch_side& owner) { return owner.tiles().first_lane % 4 == 0; };
  const bool vectors = kind.vectors && is_whole(from_) && is_whole(to_) &&
                       to.vector_alignment % (lane_records * to_size) == 0;
  const auto access_to = [&](const end_survey& end, u32 size) {
    const bool is_vector = vectors && end.vector_alignment % (lane_records * size) == 0;
    const access found = end.kind(size, is_vector);
    return found == access::global && !is_vector ? access::global_by_word : found;
  };
  const access source = common.steps.from_size == 0 ? access::none : access_to(from, from_size);
  const access target = part.results == output::dropped ? access::none
                        : common.bits_put != 0          ? access::merged
                                                        : access_to(to, to_size);
  add_jobs(part, kind,
           job{batch_at, moves_at, 0, kind.lane_step, 0, kind.size,
               static_cast<u8>(vectors ? lane_records : 1), source, target},
           lane_records, moves_at_once);
}

void table_builder::add_jobs(const pass_plan& part, const batch_plan& kind, job whole,
                             u32 lane_records, u32 unit) {
  // Long jobs cost least, but every warp wants its share of the pass.
  const std::size_t tasks = (part.moves.size() * 4 / lane_records) << head_->slice_shift;
  const std::size_t share = std::min(divide_up<std::size_t>(tasks, warps_), kind.most_job_moves);
  const auto units = divide_up<std::size_t>(kind.moves, unit);
  const std::size_t jobs = divide_up(units, divide_up<std::size_t>(share, unit));
  for (std::size_t i = 0; i < jobs; ++i) {
    const std::size_t begin = units * i / jobs * unit;
    job next = whole;
    next.moves_at += static_cast<u16>(begin * sizeof(move));
    next.moves = static_cast<u16>(std::min(units * (i + 1) / jobs * unit, kind.moves) - begin);
    for (u32 record = 0; record < slice_records; record += warp_lanes * lane_records) {
      next.first_record = static_cast<u8>(record);
      append(next_job_, next);
    }
  }
}

}  // namespace interlane::detail::cuda
