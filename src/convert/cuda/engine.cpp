#include "convert/cuda/engine.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <span>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
long knob_tile = 16 << 10, knob_threads = 256, knob_blocks = 256, knob_small_threads = 256;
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

  /// Its low bits are zero if every vector from `at` on is aligned to them.
  u64 vector_alignment(const endpoint& at) const {
    if (shape_.width == 1) return at.address;
    return at.address | at.stride | (phase_ % 4 != 0 ? 1 : 0);
  }

  stage place_stage(const stage_plan& plan, u32 offset, u32 cleared_bytes) const {
    const group_geometry& group = shape_.groups[plan.group];
    const auto [tile, stride] = global({plan.group, 0});
    const u64 address = tile + plan.begin;
    return {address, stride, tile + group.begin, tile + (tiles_ - 1) * stride + group.end,
            offset + static_cast<u32>(address % chunk_bytes), plan.window_bytes, plan.pitch,
            plan.chunks_per_window, plan.order, cleared_bytes};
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
                u32 count, u32 block_records)
      : from_(from), to_(to), block_records_(block_records) {
    std::size_t stages = 0;
    std::size_t batches = 0;
    std::size_t moves = 0;
    for (const pass_plan& part : passes) {
      stages += part.stages.size();
      batches += part.batches.size();
      moves += part.moves.size();
    }
    reserve<table>(1);
    reserve<pass>(passes.size());
    const u32 slices = divide_up(block_records, slice_records);
    head_ = new (buffer_) table{count, block_records, static_cast<u32>(std::bit_width(slices - 1)),
                                divisor::of(static_cast<u32>(passes.size())), from.tiles(), to.tiles(),
                                reserve<stage>(stages), reserve<batch>(batches), reserve<move>(moves)};
    for (const pass_plan& part : passes) add_pass(part);
  }

  const table& head() const { return *head_; }
  std::size_t bytes() const { return bytes_; }
  u32 shared_bytes() const { return shared_bytes_; }

 private:
  template <class T>
  u32 reserve(std::size_t count) {
    const std::size_t offset = round_up(bytes_, alignof(table));
    bytes_ = offset + count * sizeof(T);
    return static_cast<u32>(offset);
  }

  template <class T>
  const T& append(u32 array, u16& count, const T& value) {
    return *new (buffer_ + array + count++ * sizeof(T)) T(value);
  }

  void add_pass(const pass_plan& part) {
    append(sizeof(table), passes_,
           pass{stages_, static_cast<u16>(part.loads), static_cast<u16>(part.stages.size() - part.loads),
                batches_, static_cast<u16>(part.batches.size())});
    const stage* stages = head_->array_at<stage>(head_->stages_at) + stages_;
    u32 offset = 0;
    for (std::size_t i = 0; i < part.stages.size(); ++i) {
      const stage_plan& plan = part.stages[i];
      const launch_side& owner = i < part.loads ? from_ : to_;
      const auto bytes = static_cast<u32>(plan.shared_bytes(block_records_ / owner.width()));
      append(head_->stages_at, stages_, owner.place_stage(plan, offset, plan.has_padding ? bytes : 0));
      offset += bytes;
    }
    shared_bytes_ = std::max(shared_bytes_, offset);

    for (batch kind : part.batches) {
      u64 alignment = 0;
      const auto locate = [&](const launch_side& owner, const end_plan& end) {
        if (end.stage == unstaged) {
          const endpoint at = owner.global(end.place);
          alignment |= owner.vector_alignment(at);
          return at;
        }
        const stage& copy = stages[end.stage];
        const auto within = static_cast<u32>(end.place.offset - part.stages[end.stage].begin);
        return endpoint::in_stage(copy.offset + within, copy.pitch, copy.order);
      };
      const auto moves = std::span(part.moves).subspan(kind.first_move, kind.moves);
      kind.first_move = moves_;
      for (const move_plan& ends : moves) {
        append(head_->moves_at, moves_, move{locate(from_, ends.from), locate(to_, ends.to)});
      }
      kind.vectors &= alignment % std::min<u32>(4 * kind.size, chunk_bytes) == 0;
      append(head_->batches_at, batches_, kind);
    }
  }

  const launch_side& from_;
  const launch_side& to_;
  u32 block_records_;
  table* head_;
  std::size_t bytes_ = 0;
  u32 shared_bytes_ = 0;
  u16 passes_ = 0;
  u16 stages_ = 0;
  u16 batches_ = 0;
  u16 moves_ = 0;
  alignas(table) std::byte buffer_[largest_table_bytes];
};

/// Doubles the granule while a block stays small and there are enough blocks to fill the GPU.
u32 choose_block_records(const routing& routes, std::span<const pass_plan> passes,
                         std::size_t granule, std::size_t count) {
  const auto fits = [&](std::size_t records) {
    return count * passes.size() / records >= (std::size_t)knob_blocks &&
           std::all_of(passes.begin(), passes.end(), [&](const pass_plan& part) {
             return records * part.record_bytes <= (std::size_t)knob_tile &&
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
    const table_builder built(passes, source, target, now, block_records);
    const auto blocks = static_cast<u32>(divide_up(now, block_records) * passes.size());
    kernels.launch(built.head(), built.bytes(), {blocks, (u32)(blocks < 512 ? knob_small_threads : knob_threads), built.shared_bytes()});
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
