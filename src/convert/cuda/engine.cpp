#include "convert/cuda/engine.hpp"

#include <algorithm>
#include <span>

#include "base/cache.hpp"
#include "convert/cuda/table_builder.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
namespace {

// Kernels count in 31 bits.
constexpr std::size_t most_launch_items = std::size_t{1} << 30;
// About as many blocks as an H100 runs at once.
constexpr std::size_t least_blocks = 768;
// Small blocks keep the addresses in flight close together, which is faster in DRAM. But each batch
// costs a warp some set-up, so a pass with more batches gets a larger block to repay that.
constexpr std::size_t base_block_bytes = std::size_t{16} << 10;
constexpr std::size_t block_bytes_per_batch = std::size_t{5} << 10;
constexpr std::size_t changing_batch_bytes = std::size_t{12} << 10;  // For each after the first.
constexpr std::size_t most_bytes_per_thread = 96;
// Eight blocks of this size fit a multiprocessor's shared memory, so half the threads fill it.
constexpr std::size_t most_small_changing_bytes = std::size_t{25} << 10;
// Packing and spreading need a second launch for the last records.
constexpr std::size_t least_split_blocks = 2 * least_blocks;
// A packed table lists up to four times the jobs.
constexpr std::size_t most_packed_changes = 56;
// The moves that a packed table lists if none changes values. They then fit the constant cache.
constexpr std::size_t most_listed_moves = 96;
static_assert(std::bit_floor(most_listed_moves) * slice_records / warp_lanes - 1 <= UINT8_MAX,
              "job::first_warpful must reach the end of the longest slice");
// At worst each move is a batch, and each listing of it a job for every quarter of a slice.
static_assert(std::max(most_packed_changes* moves_at_once, most_listed_moves) *
                      (2 * sizeof(move) + 4 * sizeof(job)) +
                  most_packed_changes * (sizeof(changing_batch) + 2 * sizeof(stage)) <=
              largest_table_bytes);

/// Doubles the granule while a block stays small and there are enough blocks to fill the GPU.
u32 choose_block_records(const routing& routes, std::span<const pass_plan> passes,
                         std::size_t granule, std::size_t count) {
  const std::size_t per_batch =
      routes.changes_values ? changing_batch_bytes : block_bytes_per_batch;
  const std::size_t base = base_block_bytes + block_bytes_per_batch - per_batch;
  const auto fits = [&](std::size_t records) {
    return count * passes.size() >= least_blocks * records &&
           std::all_of(passes.begin(), passes.end(), [&](const pass_plan& part) {
             return records * part.record_bytes <= base + per_batch * part.batches.size() &&
                    part.shared_bytes(routes, records) <= most_shared_bytes;
           });
  };
  std::size_t records = granule;
  while (fits(2 * records)) records *= 2;
  return static_cast<u32>(records);
}

bool has_misaligned_column(const routing& routes, const records& to) {
  return std::ranges::any_of(routes.routes, [&](const route& path) {
    return in_lanes(*routes.to, path.to, path.size) &&
           address_of(value_at(to, path.to, path.size, 0)) % quad_bytes != 0;
  });
}

block_shape choose_blocks(const routing& routes, std::span<const pass_plan> passes,
                          std::size_t granule, const records& to, std::size_t count) {
  const u32 records = choose_block_records(routes, passes, granule, count);
  const pass_plan& first = passes[0];
  const std::size_t bytes = records * first.record_bytes;
  const bool may_split = std::has_single_bit(records) && count >= least_split_blocks * records;
  const u32 slices = may_split && passes.size() == 1 ? records / slice_records : 1;
  if (!routes.changes_values) {
    const bool small = bytes <= most_bytes_per_thread * most_threads / 2;
    const auto listings = static_cast<u32>(std::bit_floor(most_listed_moves / first.moves.size()));
    return {records, (small ? most_threads / 2 : most_threads) / warp_lanes,
            std::max(std::min(slices, listings), 1U)};
  }
  const bool small =
      std::max(bytes, first.shared_bytes(routes, records)) <= most_small_changing_bytes;
  const auto has_room = [](const batch_plan& kind) {
    return !kind.change || (kind.moves + 3) % moves_at_once < 2;
  };
  const bool packs =
      first.moves.size() <= most_packed_changes && std::ranges::any_of(first.batches, has_room);
  return {records, (small ? most_changing_threads / 2 : most_changing_threads) / warp_lanes,
          packs ? std::clamp(slices, 1U, moves_at_once) : 1,
          may_split && routes.from->width == 1 && routes.to->width == 1 &&
              has_misaligned_column(routes, to)};
}

void launch_passes(launcher& kernels, const routing& routes, std::span<const pass_plan> passes,
                   std::size_t granule, const records& from, const records& to, std::size_t count,
                   const u32* misfit) {
  block_shape shape = choose_blocks(routes, passes, granule, to, count);
  const std::size_t most = most_launch_items / passes.size() / shape.records * shape.records;
  for (std::size_t first = 0; first < count;) {
    auto now = static_cast<u32>(std::min(most, count - first));
    if (now < shape.records) shape.joined_slices = 1;
    shape.may_spread &= now >= shape.records;
    if (shape.joined_slices > 1 || shape.may_spread) now -= now % shape.records;
    const launch_side source(from.from(first), now);
    const launch_side target(to.from(first), now);
    const table_builder built(passes, source, target, now, shape, misfit);
    const auto blocks = static_cast<u32>(divide_up(now, shape.records) * passes.size());
    kernels.launch(built.head(), built.bytes(),
                   {blocks, shape.warps * warp_lanes, built.shared_bytes(), built.needs()});
    first += now;
  }
}

void launch_span(launcher& kernels, const route& path, const records& from, const records& to,
                 std::size_t count) {
  const std::size_t most = most_launch_items / path.size;
  for (std::size_t first = 0; first < count; first += most) {
    const std::size_t now = std::min(most, count - first);
    const launch_side source(from.from(first), now);
    const launch_side target(to.from(first), now);
    const endpoint start = source.global(path.from);
    const endpoint goal = target.global(path.to);
    const u32 word_bytes = 1U << std::countr_zero(start.address | start.stride | goal.address |
                                                  goal.stride | path.size | quad_bytes);
    const auto words = static_cast<u32>(path.size / word_bytes);
    const auto total = static_cast<u32>(now * words);
    kernels.launch(span_copy{start, goal, source.tiles(), target.tiles(), divisor::of(words),
                             word_bytes, total},
                   divide_up(total, span_threads * span_words_per_thread));
  }
}

void launch_schedule(launcher& kernels, const routing& routes, const schedule& plan,
                     const records& from, const records& to, std::size_t count, const u32* misfit) {
  for (std::span<const pass_plan> left = plan.passes; !left.empty() && count > 0;) {
    std::size_t taken = 0;
    for (std::size_t bytes = table_overhead; taken < left.size(); ++taken) {
      bytes += left[taken].table_bytes();
      if (bytes > largest_table_bytes) break;
    }
    launch_passes(kernels, routes, left.first(taken), plan.granule, from, to, count, misfit);
    left = left.subspan(taken);
  }
  for (const route& path : plan.spans) launch_span(kernels, path, from, to, count);
}

}  // namespace

engine::engine(routing routes, output results)
    : routes_(std::move(routes)),
      any_range_(make_schedule(routes_, results)),
      whole_tiles_(schedule_with_tiles(routes_, results)) {}

bool engine::works_in_place() const {
  const geometry& from = *routes_.from;
  const geometry& to = *routes_.to;
  const schedule& plan = whole_tiles_ ? *whole_tiles_ : any_range_;
  if (from.groups.size() != 1 || to.groups.size() != 1 ||
      from.groups[0].tile_stride * to.width != to.groups[0].tile_stride * from.width ||
      plan.granule % from.width != 0 || plan.granule % to.width != 0 || !plan.spans.empty() ||
      plan.passes.size() != 1)
    return false;
  // With one group on each side, a stage holds all of the block's bytes on its side, and a barrier
  // separates the reads from the writes.
  return !plan.passes[0].stages.empty();
}

void engine::run(launcher& kernels, const records& from, const records& to, std::size_t count,
                 u32* misfit) const {
  if (routes_.routes.size() == 1 && !routes_.changes_values &&
      is_contiguous(routes_, routes_.routes[0])) {
    const auto& [source, target, size, no_change] = routes_.routes[0];
    return kernels.copy(to.tile(target.group, 0) + target.offset,
                        from.tile(source.group, 0) + source.offset, count * size);
  }
  const auto launch = [&](const schedule& plan, std::size_t begin, std::size_t end) {
    launch_schedule(kernels, routes_, plan, from.from(begin), to.from(begin), end - begin, misfit);
  };
  const auto to_boundary = [&](const records& side, std::size_t unit) {
    return std::min(count, (unit - side.first % unit) % unit);
  };
  if (whole_tiles_) {
    const records& leader = whole_tiles_->stages_target_tiles ? to : from;
    const std::size_t head = to_boundary(leader, leader.shape->width);
    const std::size_t tail =
        whole_tiles_->stages_target_tiles ? (count - head) % to.shape->width : 0;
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
