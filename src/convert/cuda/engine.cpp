#include "convert/cuda/engine.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <span>
#include <utility>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
long knob_tile = 16 << 10, knob_per = 5 << 10, knob_deep = 1, knob_threads = 256, knob_shared = 0, knob_blocks = 256, knob_small_threads = 256;
namespace {

// Kernels count in 31 bits.
constexpr std::size_t most_launch_items = std::size_t{1} << 30;
// Room for the table's head, and for aligning each of its arrays.
constexpr std::size_t table_overhead = sizeof(table) + 3 * alignof(table);

u64 address_of(const std::byte* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// One side of a launch.
class launch_side {
 public:
  launch_side(const records& all, std::size_t count)
      : shape_(*all.shape),
        bases_(all.bases),
        first_tile_(static_cast<i64>(all.first / shape_.width)),
        phase_(static_cast<u32>(all.first % shape_.width)),
        tiles_(static_cast<i64>(divide_up(phase_ + count, shape_.width))) {}

  side tiles() const { return {divisor::of(static_cast<u32>(shape_.width)), phase_}; }
  std::size_t width() const { return shape_.width; }

  endpoint global(const leaf_place& place) const {
    const i64 stride = shape_.groups[place.group].tile_stride;
    return {address_of(bases_[place.group]) + first_tile_ * stride + place.offset, stride};
  }

  /// Its low bits are zero if every value from `at` on is aligned to them.
  u64 alignment(const endpoint& at, u32 lane_step) const {
    return at.address | at.stride | (shape_.width > 1 ? lane_step : 0);
  }

  /// The same for every vector of a column.
  u64 vector_alignment(const endpoint& at) const {
    if (shape_.width == 1) return at.address;
    return at.address | at.stride | (phase_ % 4 != 0 ? 1 : 0);
  }

  stage place_stage(const stage_plan& plan, u32 offset, u32 block_records, bool source) const {
    const group_geometry& group = shape_.groups[plan.group];
    const auto [tile, stride] = global({plan.group, 0});
    const u64 address = tile + plan.begin;
    const auto lead = static_cast<u32>(address % chunk_bytes);
    const auto tiles = static_cast<u32>(block_records / shape_.width);
    // A load that rounds its chunks up must stay within the next block, which may be a single record.
    const bool plain = plan.window_bytes == 0 && (lead == 0 || (source && group.end - plan.begin >= chunk_bytes));
    return {address, stride, tile + group.begin, tile + (tiles_ - 1) * stride + group.end,
            offset + lead, plan.window_bytes, plan.pitch, plan.chunks_per_window, plan.order,
            plain ? divide_up(lead + tiles * plan.pitch, chunk_bytes) : 0,
            plan.has_padding && !source ? static_cast<u32>(plan.shared_bytes(tiles)) : 0};
  }

 private:
  const geometry& shape_;
  std::byte* const* bases_;
  i64 first_tile_;
  u32 phase_;
  i64 tiles_;
};

/// Fills the table of one launch.
class table_builder {
 public:
  table_builder(std::span<const pass_plan> passes, const launch_side& from, const launch_side& to,
                u32 count, u32 block_records, u32 warps)
      : from_(from), to_(to), warps_(warps) {
    std::size_t stages = 0;
    std::size_t moves = 0;
    for (const pass_plan& part : passes) {
      stages += part.stages.size();
      moves += part.moves.size();
    }
    next_stage_ = static_cast<u32>(round_up(sizeof(table) + passes.size() * sizeof(pass), alignof(table)));
    next_move_ = static_cast<u32>(round_up(next_stage_ + stages * sizeof(stage), alignof(table)));
    next_job_ = static_cast<u32>(next_move_ + moves * sizeof(move));
    const u32 slices = divide_up(block_records, slice_records);
    head_ = new (buffer_) table{count, block_records, static_cast<u32>(std::bit_width(slices - 1)),
                                divisor::of(static_cast<u32>(passes.size())), from.tiles(), to.tiles(), next_move_};
    for (const pass_plan& part : passes) add_pass(part);
  }

  const table& head() const { return *head_; }
  std::size_t bytes() const { return next_job_; }
  u32 shared_bytes() const { return shared_bytes_; }

 private:
  template <class T>
  const T& append(u32& next, const T& value) {
    return *new (buffer_ + std::exchange(next, next + sizeof(T))) T(value);
  }

  void add_pass(const pass_plan& part) {
    const auto loads = static_cast<u32>(part.loads);
    pass made{next_stage_, loads, static_cast<u32>(part.stages.size()) - loads, 0, next_job_, 0};
    u32 offset = 0;
    for (std::size_t i = 0; i < part.stages.size(); ++i) {
      const stage_plan& plan = part.stages[i];
      const launch_side& owner = i < loads ? from_ : to_;
      const stage& placed = append(next_stage_, owner.place_stage(plan, offset, head_->block_records, i < loads));
      if (placed.cleared_bytes != 0) made.clears = made.stores;
      offset += static_cast<u32>(plan.shared_bytes(head_->block_records / owner.width()));
    }
    shared_bytes_ = std::max(shared_bytes_, offset);
    for (const batch& kind : part.batches) add_batch(part, head_->array_at<stage>(made.stages_at), kind);
    made.jobs = (next_job_ - made.jobs_at) / sizeof(job);
    append(next_pass_, made);
  }

  /// What the addresses at one end of a batch have in common.
  struct batch_end {
    bool staged = false;
    u64 alignment = 0;
    u64 vector_alignment = 0;

    access kind(u32 size, bool vectors) const {
      if (staged) return alignment % std::min(size, 4U) == 0 ? access::staged : access::staged_misaligned;
      return vectors || alignment % size == 0 ? access::global : access::global_misaligned;
    }
  };

  void add_batch(const pass_plan& part, const stage* stages, const batch& kind) {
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
    const bool vectors = kind.vectors && (from.vector_alignment | to.vector_alignment) % vector_bytes == 0;
    const u32 lane_records = vectors ? vector_records(kind.size) : 1;

    // Long jobs cost least, but every warp wants its share of the pass.
    const std::size_t tasks = (part.moves.size() * 4 / lane_records) << head_->slice_shift;
    const std::size_t share = divide_up<std::size_t>(tasks, warps_);
    const std::size_t jobs = divide_up(kind.moves, from.staged ? share : std::min<std::size_t>(share, knob_deep ? load_depth(vector_bytes) : 4));
    for (std::size_t i = 0; i < jobs; ++i) {
      const std::size_t begin = kind.moves * i / jobs;
      const std::size_t end = kind.moves * (i + 1) / jobs;
      for (u32 record = 0; record < slice_records; record += warp_lanes * lane_records) {
        append(next_job_, job{static_cast<u16>(first_move + begin), static_cast<u16>(end - begin), kind.lane_step,
                              static_cast<u16>(record), kind.size, static_cast<u8>(lane_records),
                              from.kind(kind.size, vectors), to.kind(kind.size, vectors)});
      }
    }
  }

  const launch_side& from_;
  const launch_side& to_;
  u32 warps_;
  table* head_;
  u32 shared_bytes_ = 0;
  u32 next_pass_ = sizeof(table);
  u32 next_stage_;
  u32 next_move_;
  u32 next_job_;
  alignas(table) std::byte buffer_[largest_table_bytes];
};

/// Doubles the granule while a block stays small and there are enough blocks to fill the GPU.
u32 choose_block_records(const routing& routes, std::span<const pass_plan> passes,
                         std::size_t granule, std::size_t count) {
  const auto fits = [&](std::size_t records) {
    return count * passes.size() / records >= (std::size_t)knob_blocks &&
           std::all_of(passes.begin(), passes.end(), [&](const pass_plan& part) {
             return records * part.record_bytes <= knob_tile + knob_per * part.batches.size() &&
                    part.shared_bytes(routes, records) <= most_shared_bytes;
           });
  };
  std::size_t records = granule;
  while (fits(2 * records)) records *= 2;
  return static_cast<u32>(records);
}

void launch_passes(launcher& kernels, const routing& routes, std::span<const pass_plan> passes,
                   std::size_t granule, const records& from, const records& to, std::size_t count) {
  const u32 block_records = choose_block_records(routes, passes, granule, count);
  const std::size_t most = most_launch_items / passes.size() / block_records * block_records;
  for (std::size_t first = 0; first < count; first += most) {
    const auto now = static_cast<u32>(std::min(most, count - first));
    const launch_side source(from.from(first), now);
    const launch_side target(to.from(first), now);
    const auto blocks = static_cast<u32>(divide_up(now, block_records) * passes.size());
    const u32 threads = (u32)(blocks < 512 ? knob_small_threads : knob_threads);
    const table_builder built(passes, source, target, now, block_records, threads / warp_lanes);
    kernels.launch(built.head(), built.bytes(), {blocks, threads, std::max<u32>(built.shared_bytes(), (u32)knob_shared)});
  }
}

void launch_span(launcher& kernels, const route& path, const records& from, const records& to,
                 std::size_t count) {
  const std::size_t most = most_launch_items / path.size;
  for (std::size_t first = 0; first < count; first += most) {
    const std::size_t now = std::min(most, count - first);
    const launch_side source(from.from(first), now);
    const launch_side target(to.from(first), now);
    const move ends{source.global(path.from), target.global(path.to)};
    const u32 word_bytes = 1U << std::countr_zero(ends.from.address | ends.from.stride | ends.to.address |
                                                  ends.to.stride | path.size | chunk_bytes);
    const auto words = static_cast<u32>(path.size / word_bytes);
    const auto total = static_cast<u32>(now * words);
    kernels.launch(span_copy{ends, source.tiles(), target.tiles(), divisor::of(words), word_bytes, total},
                   divide_up(total, span_threads * span_words_per_thread));
  }
}

void launch_schedule(launcher& kernels, const routing& routes, const schedule& plan,
                     const records& from, const records& to, std::size_t count) {
  for (std::span<const pass_plan> left = plan.passes; !left.empty() && count > 0;) {
    std::size_t taken = 0;
    for (std::size_t bytes = table_overhead; taken < left.size(); ++taken) {
      if ((bytes += left[taken].table_bytes()) > largest_table_bytes) break;
    }
    launch_passes(kernels, routes, left.first(taken), plan.granule, from, to, count);
    left = left.subspan(taken);
  }
  for (const route& path : plan.spans) launch_span(kernels, path, from, to, count);
}

}  // namespace

engine::engine(routing routes) : routes_(std::move(routes)), any_range_(make_schedule(routes_, false)) {
  if (routes_.from->width == 1 && routes_.to->width == 1) return;
  schedule staged = make_schedule(routes_, true);
  if (staged.stages_source_tiles || staged.stages_target_tiles) whole_tiles_ = std::move(staged);
}

void engine::run(launcher& kernels, const records& from, const records& to, std::size_t count) const {
  if (routes_.routes.size() == 1 && is_contiguous(routes_, routes_.routes[0])) {
    const auto& [source, target, size] = routes_.routes[0];
    return kernels.copy(to.tile(target.group, 0) + target.offset, from.tile(source.group, 0) + source.offset, count * size);
  }
  const auto launch = [&](const schedule& plan, std::size_t begin, std::size_t end) {
    launch_schedule(kernels, routes_, plan, from.from(begin), to.from(begin), end - begin);
  };
  const auto to_boundary = [&](const records& side, std::size_t unit) {
    return std::min(count, (unit - side.first % unit) % unit);
  };
  if (whole_tiles_) {
    const records& leader = whole_tiles_->stages_target_tiles ? to : from;
    const std::size_t head = to_boundary(leader, leader.shape->width);
    const std::size_t tail = whole_tiles_->stages_target_tiles ? (count - head) % to.shape->width : 0;
    if (!whole_tiles_->stages_source_tiles || (from.first + head) % from.shape->width == 0) {
      launch(any_range_, 0, head);
      launch(*whole_tiles_, head, count - tail);
      launch(any_range_, count - tail, count);
      return;
    }
  }
  launch(any_range_, 0, count);
}

}  // namespace interlane::detail::cuda
