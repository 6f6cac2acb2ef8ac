#include "convert/cuda/table_builder.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

namespace interlane::detail::cuda {
namespace {

// Enough for the time that DRAM takes to answer. On an H100, five times as much costs some passes a
// tenth of their speed.
constexpr std::size_t prefetch_lead_bytes = std::size_t{768} << 10;

bool has_operands(const changing_batch& common) {
  return common.steps.has(number_steps::scales | number_steps::unscales);
}

/// Orders the moves so that the teams take neighbours at the same time. Small atoms then share a
/// word of the stage, and so do not conflict in its bank.
void deal_out(std::span<move> moves, u32 teams) {
  if (teams == 1) return;
  std::array<move, UINT8_MAX> in_order;
  std::ranges::copy(moves, in_order.begin());
  for (std::size_t i = 0; i < moves.size(); ++i)
    moves[i % teams * (moves.size() / teams) + i / teams] = in_order[i];
}

}  // namespace

/// What the addresses at one end of a batch have in common.
struct table_builder::end_survey {
  batch_end common{};
  bool staged = false;
  u64 alignment = 0;
  u64 vector_alignment = 0;  ///< In global memory.
  u64 stage_alignment = 0;   ///< Of the first lane of each tile.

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
                             const launch_side& to, u32 count, const block_shape& blocks,
                             const u32* misfit)
    : from_(from), to_(to), blocks_(blocks) {
  std::size_t stages = 0;
  std::size_t prefetches = 0;
  std::size_t prefetched_bytes = 0;
  std::size_t batch_bytes = 0;
  std::size_t moves = 0;
  for (const pass_plan& part : passes) {
    stages += part.stages.size();
    prefetches += part.prefetched.size();
    for (const std::size_t group : part.prefetched) prefetched_bytes += prefetch_bytes(group);
    for (const batch_plan& kind : part.batches) {
      batch_bytes += kind.change ? sizeof(changing_batch) : sizeof(batch);
      moves += kind.change ? kind.listed_moves() * (has_operands(*kind.change) ? 2 : 1)
                           : kind.moves * blocks.joined_slices;
    }
  }
  if (prefetched_bytes != 0)
    prefetch_lead_ = static_cast<u32>(divide_up(prefetch_lead_bytes, prefetched_bytes));
  // The last tile of a group may be shorter than its stride, so its block is not prefetched.
  const std::size_t last_records = std::size_t{prefetch_lead_ + 2} * blocks.records;
  if (count <= last_records) prefetch_lead_ = 0;
  if (prefetch_lead_ == 0) prefetches = 0;
  next_stage_ =
      static_cast<u32>(round_up(sizeof(table) + passes.size() * sizeof(pass), alignof(stage)));
  next_prefetch_ = static_cast<u32>(next_stage_ + stages * sizeof(stage));
  next_batch_ = static_cast<u32>(next_prefetch_ + prefetches * sizeof(prefetch));
  next_move_ = static_cast<u32>(next_batch_ + batch_bytes);
  next_job_ = static_cast<u32>(next_move_ + moves * sizeof(move));
  const u32 slice_size = blocks.joined_slices * slice_records;
  const u32 slices = divide_up(blocks.records, slice_size);
  head_ = new (buffer_) table{count,
                              blocks.records,
                              prefetch_lead_ == 0 ? 0 : static_cast<u32>(count - last_records),
                              static_cast<u16>(std::bit_width(slices - 1)),
                              static_cast<u16>(slice_size),
                              divisor::of(static_cast<u32>(passes.size())),
                              from.tiles(),
                              to.tiles(),
                              blocks.warps,
                              reinterpret_cast<std::uintptr_t>(misfit)};
  for (const pass_plan& part : passes) add_pass(part);
}

u32 table_builder::prefetch_bytes(std::size_t group) const {
  if (blocks_.records % from_.width() != 0) return 0;
  return static_cast<u32>(blocks_.records / from_.width() * from_.global({group, 0}).stride);
}

void table_builder::add_pass(const pass_plan& part) {
  if (part.changes_values) needs_ = extra::changes;
  const auto loads = static_cast<u32>(part.loads);
  pass made{next_stage_,
            loads,
            static_cast<u32>(part.stages.size()) - loads,
            0,
            next_job_,
            0,
            static_cast<u16>(next_prefetch_),
            0};
  for (const std::size_t group : part.prefetched) {
    const u32 bytes = prefetch_bytes(group);
    if (prefetch_lead_ == 0 || bytes == 0) continue;
    const u64 start = from_.global({group, 0}).address + u64{prefetch_lead_} * bytes;
    append(next_prefetch_, prefetch{start, bytes});
    ++made.prefetches;
  }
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
      found.stage_alignment |= at.address | at.stride;
    } else {
      at = owner.global(end.place);
      found.vector_alignment |= owner.vector_alignment(at);
    }
    found.common.stride = at.stride;
    found.alignment |= owner.alignment(at, lane_step);
    return at.address;
  };
  const bool is_constant = kind.change && kind.change->steps.from_size() == 0;
  const u32 source_step = kind.change ? kind.change->source_lane_step : kind.lane_step;
  end_survey from;
  end_survey to;
  for (std::size_t i = 0; i < kind.listed_moves(); ++i) {
    const move_plan& ends = part.moves[kind.listed_move(i)];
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
  const auto access_to = [&](const launch_side& owner, const end_survey& end) {
    const bool has_words = !part.changes_values && end.staged && vectors && owner.width() > 1 &&
                           kind.size < 4 && kind.lane_step == kind.size &&
                           end.stage_alignment % 4 == 0;
    return has_words ? access::staged_by_word : end.kind(kind.size, vectors);
  };
  const access source = vectors && !whole_vectors ? access::global_by_word : access_to(from_, from);
  const u32 lane_records = vectors ? vector_records(kind.size) : 1;
  const auto batch_at = static_cast<u16>(next_batch_);
  append(next_batch_, batch{from.common, to.common});

  const bool joins = slice_records % from_.width() == 0 && slice_records % to_.width() == 0;
  const u32 slices = joins ? blocks_.joined_slices : 1;
  const std::size_t listed = kind.moves * slices;
  for (std::size_t i = kind.moves; i < listed; ++i) {
    const move& before = head_->array_at<move>(moves_at)[i - kind.moves];
    append(next_move_, further_on(before, {from.common, to.common}, slice_records));
  }

  const u32 warp_records = warp_lanes * lane_records;
  const auto add_moves_from = [&](std::size_t begin, std::size_t moves, u32 teams) {
    deal_out({reinterpret_cast<move*>(buffer_ + moves_at) + begin, moves}, teams);
    add_job(job{batch_at, static_cast<u16>(moves_at + begin * sizeof(move)), kind.lane_step,
                static_cast<u8>(moves), static_cast<u8>(std::countr_zero(teams)), 0, kind.size,
                static_cast<u8>(lane_records), source, access_to(to_, to)},
            warp_records, std::min(head_->slice_size / slices, blocks_.records));
  };
  const u32 teams = std::bit_floor(std::max(1U, warp_records / blocks_.records));
  if (teams > 1) needs_ = extra::teams;
  const std::size_t turns = listed / teams;
  // Long jobs cost least, but every warp wants its share of the pass.
  const auto tasks = divide_up<std::size_t>(part.moves.size() * blocks_.records, warp_records);
  const std::size_t jobs =
      divide_up(turns, std::min(divide_up<std::size_t>(tasks, blocks_.warps), kind.most_job_moves));
  for (std::size_t i = 0; i < jobs; ++i) {
    const std::size_t begin = turns * i / jobs;
    add_moves_from(begin * teams, (turns * (i + 1) / jobs - begin) * teams, teams);
  }
  if (listed % teams != 0) add_moves_from(turns * teams, listed % teams, 1);
}

void table_builder::add_changing_batch(const pass_plan& part, const stage* stages,
                                       const batch_plan& kind) {
  const auto moves_at = static_cast<u16>(next_move_);
  const auto [from, to] = add_moves(part, stages, kind);
  changing_batch common = *kind.change;
  common.from = from.common;
  common.to = to.common;
  common.operands_after = static_cast<u16>(next_move_ - moves_at);
  for (std::size_t i = 0; has_operands(common) && i < kind.listed_moves(); ++i)
    append(next_move_, part.moves[kind.listed_move(i)].operands);
  const auto batch_at = static_cast<u16>(next_batch_);
  append(next_batch_, common);

  const u32 from_size = std::max<u32>(common.steps.from_size(), 1);
  const u32 to_size = common.steps.to_size();
  const u32 lane_records = vector_records(kind.size);
  // Neighbouring records of a tile must lie in the same one.
  const auto is_whole = [&](const launch_side& owner) { return owner.tiles().first_lane % 4 == 0; };
  const bool fits_vectors = to.vector_alignment % (lane_records * to_size) == 0;
  const bool vectors = kind.vectors && is_whole(from_) && is_whole(to_) && common.bits_put == 0 &&
                       (from.staged || from.alignment % from_size == 0) &&
                       (fits_vectors || (blocks_.may_spread && to.alignment % to_size == 0));
  const auto access_to = [&](const end_survey& end, u32 size) {
    if (vectors && !fits_vectors && !end.staged) return access::global_spread;
    const bool is_split = vectors && end.vector_alignment % (lane_records * size) != 0;
    return is_split ? access::global_by_word : end.kind(size, vectors);
  };
  const access source = common.steps.from_size() == 0 ? access::none : access_to(from, from_size);
  const access target = part.results == output::dropped ? access::none
                        : common.bits_put != 0          ? access::merged
                                                        : access_to(to, to_size);
  for (std::size_t begin = 0; begin < kind.moves; begin += moves_at_once) {
    job task{batch_at,
             static_cast<u16>(moves_at + begin * sizeof(move)),
             kind.lane_step,
             static_cast<u8>(std::min<std::size_t>(moves_at_once, kind.moves - begin)),
             0,
             0,
             static_cast<u8>(kind.size | job::changes_values),
             static_cast<u8>(vectors ? lane_records : 1),
             source,
             target};
    const u32 spread = pack_job(task, common);
    task.moves *= static_cast<u8>(spread);
    add_job(task, spread * warp_lanes * task.lane_records, head_->slice_size);
  }
}

u32 table_builder::pack_job(const job& task, const changing_batch& common) {
  const u32 records = warp_lanes * task.lane_records;
  if (blocks_.joined_slices == 1 || records % from_.width() != 0 || records % to_.width() != 0)
    return 1;
  const u32 spread = std::min(moves_at_once / task.moves, head_->slice_size / records);
  auto* moves = reinterpret_cast<move*>(buffer_ + task.moves_at);
  auto* operands = const_cast<move_operands*>(operands_of(moves, common));
  for (u32 i = task.moves; i < spread * task.moves; ++i) {
    moves[i] = further_on(moves[i - task.moves], common, records);
    if (has_operands(common)) operands[i] = operands[i - task.moves];
  }
  return spread;
}

move table_builder::further_on(const move& ends, const batch& common, u32 records) const {
  return {ends.from + common.from.stride * (records / from_.width()),
          ends.to + common.to.stride * (records / to_.width())};
}

void table_builder::add_job(job task, u32 records, u32 end) {
  for (u32 first = 0; first < end; first += records) {
    task.first_warpful = static_cast<u8>(first / warp_lanes);
    append(next_job_, task);
  }
}

}  // namespace interlane::detail::cuda
