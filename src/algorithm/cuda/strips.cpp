#include "algorithm/cuda/strips.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "device/cuda_runtime.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/prefetch.hpp"

namespace interlane::detail::cuda {
namespace {

constexpr std::size_t widest_word = 4;
// Like most_strip_bytes, so that several warps can share a wide record.
constexpr std::size_t most_strip_columns = 16;
constexpr std::size_t most_pass_bytes = 384;
constexpr std::size_t move_block_bytes = std::size_t{16} << 10;
// A compaction prefetches this share of the second-level cache ahead. On an H100, half as much
// gains two thirds as much, and four times as much is evicted before its use.
constexpr std::size_t prefetched_cache_share = 8;

/// Part of a route, and its place in a row.
struct piece {
  const route* path;
  std::size_t skipped;
  std::size_t bytes;
  std::size_t row_offset = 0;
};

std::size_t word_dividing(std::uint64_t bits) {
  return std::size_t{1} << std::countr_zero(bits | widest_word);
}

std::vector<piece> cut_routes(const routing& routes) {
  std::vector<piece> pieces;
  for (const route& path : routes.routes) {
    if (is_span(path)) continue;
    for (std::size_t done = 0; done < path.size; done += most_strip_bytes)
      pieces.push_back({&path, done, std::min<std::size_t>(most_strip_bytes, path.size - done)});
  }
  return pieces;
}

/// Places the first pieces in a row of at most `most_bytes`.
std::span<piece> fill_row(std::span<piece> pieces, std::size_t most_bytes) {
  std::size_t taken = 0;
  for (std::size_t end = 0; taken < pieces.size(); ++taken) {
    piece& next = pieces[taken];
    next.row_offset = round_up(end, std::min(widest_word, std::bit_floor(next.bytes)));
    end = next.row_offset + next.bytes;
    if (end > most_bytes) break;
  }
  return pieces.first(taken);
}

/// An odd number of words, so that a column of 32 rows lies in 32 banks.
std::size_t pitch_of(std::span<const piece> row) {
  return round_up(row.back().row_offset + row.back().bytes, widest_word) | widest_word;
}

strip_rows rows_of(std::size_t pitch, std::size_t block_bytes) {
  const std::size_t count = std::clamp<std::size_t>(std::bit_floor(block_bytes / pitch), warp_lanes,
                                                    most_rows_per_thread * strip_threads);
  return {
      static_cast<std::uint32_t>(count), static_cast<std::uint32_t>(pitch),
      static_cast<std::uint32_t>(std::countr_zero(divide_up<std::size_t>(strip_threads, count)))};
}

/// Adds a single word to a strip of columns, if it is the next of them.
bool extend_columns(strip& columns, const strip& next) {
  const auto distance = static_cast<std::int64_t>(next.address - columns.address);
  if (columns.reciprocal != 0 || next.words != 1 || columns.words == most_strip_columns ||
      next.word_bytes != columns.word_bytes || next.tile_stride != columns.tile_stride ||
      next.lane_step != columns.lane_step ||
      next.row_offset != columns.row_offset + columns.words * columns.word_bytes ||
      (columns.words > 1 && distance != columns.words * columns.column_step))
    return false;
  columns.column_step = distance / columns.words++;
  return true;
}

/// Returns false if the strips are too many.
bool add_strips(strip_side& side, strip run, std::size_t bytes) {
  while (bytes > 0) {
    const std::size_t word =
        std::min(std::bit_floor(bytes),
                 word_dividing(run.address | run.tile_stride | run.lane_step | run.row_offset));
    const std::size_t words = std::min<std::size_t>(bytes, most_strip_bytes) / word;
    run.word_bytes = static_cast<std::uint8_t>(word);
    run.words = static_cast<std::uint8_t>(words);
    run.reciprocal = static_cast<std::uint32_t>(
        words == 1 ? 0 : divide_up(std::size_t{1} << strip_reciprocal_shift, words));
    if (side.count == 0 || !extend_columns(side.strips[side.count - 1], run)) {
      if (side.count == most_strips) return false;
      side.strips[side.count++] = run;
    }
    run.address += words * word;
    run.row_offset = static_cast<std::uint16_t>(run.row_offset + words * word);
    bytes -= words * word;
  }
  return true;
}

/// Pieces that are neighbours both in a record and in the row become one run.
bool describe_side(std::span<const piece> row, const records& all, leaf_place route::* end,
                   strip_side& side) {
  const std::size_t width = all.shape->width;
  side.first = all.first;
  side.width = width;
  side.width_shift = static_cast<std::uint32_t>(std::bit_width(width) - 1);
  side.count = 0;
  strip run{};
  std::size_t bytes = 0;
  for (const piece& next : row) {
    const auto [group, offset] = next.path->*end;
    const std::uint64_t address =
        reinterpret_cast<std::uintptr_t>(all.bases[group]) + offset + next.skipped;
    const std::int64_t stride = all.shape->groups[group].tile_stride;
    if (width > 1 || address != run.address + bytes || stride != run.tile_stride ||
        next.row_offset != run.row_offset + bytes) {
      if (!add_strips(side, run, bytes)) return false;
      run.address = address;
      run.tile_stride = stride;
      run.lane_step = static_cast<std::uint32_t>(width > 1 ? next.path->size : 0);
      run.row_offset = static_cast<std::uint16_t>(next.row_offset);
      bytes = 0;
    }
    bytes += next.bytes;
  }
  return add_strips(side, run, bytes);
}

/// Whether three wide blocks fit a multiprocessor. With fewer, the memory would idle while blocks
/// wait in their look-back.
bool has_room_for_wide_blocks() {
  const int bytes = gpu_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  return static_cast<unsigned>(bytes) > 3 * wide_block_bytes;
}

/// Lists the groups of which the compaction reads most.
void describe_prefetches(const routing& routes, const records& all, compaction& work) {
  if (!std::has_single_bit(all.shape->width)) return;
  const std::size_t distance = gpu_attribute(cudaDevAttrL2CacheSize) / prefetched_cache_share;
  work.prefetch_records = round_up<std::size_t>(distance / routes.record_bytes, work.rows.count);
  for (std::size_t i = 0; i < all.shape->groups.size() && work.group_count < most_strips; ++i) {
    const group_geometry& group = all.shape->groups[i];
    const auto stride = static_cast<std::size_t>(group.tile_stride);
    if (is_worth_prefetching(group.leaf_bytes, group.tile_stride))
      work.groups[work.group_count++] = {reinterpret_cast<std::uintptr_t>(all.bases[i]), stride};
  }
}

}  // namespace

void for_each_pass(const routing& routes, const records& from, const records& to,
                   indexed_move& work, const std::function<void()>& launch) {
  std::vector<piece> pieces = cut_routes(routes);
  for (std::span<piece> rest = pieces; !rest.empty();) {
    std::span<piece> row = fill_row(rest, most_pass_bytes);
    while (!describe_side(row, from, &route::from, work.from) ||
           !describe_side(row, to, &route::to, work.to))
      row = row.first(row.size() / 2);
    work.rows = rows_of(pitch_of(row), move_block_bytes);
    launch();
    rest = rest.subspan(row.size());
  }
}

bool describe_whole(const routing& routes, const records& all, compaction& work) {
  if (std::ranges::any_of(routes.routes, is_span)) return false;
  std::vector<piece> pieces = cut_routes(routes);
  const std::span<piece> row = fill_row(pieces, compaction_block_bytes / warp_lanes - widest_word);
  if (row.size() < pieces.size() || !describe_side(row, all, &route::to, work.records))
    return false;
  const route& path = routes.routes[0];
  const std::byte* start = all.tile(path.to.group, 0) + path.to.offset;
  const bool dense = routes.routes.size() == 1 && is_contiguous(routes, path) &&
                     reinterpret_cast<std::uintptr_t>(start) % 16 == 0;
  work.dense = dense ? reinterpret_cast<const char*>(start) : nullptr;
  work.rows = rows_of(dense ? path.size : pitch_of(row), compaction_block_bytes);
  if (work.rows.count < strip_threads && routes.routes.size() > 1 && has_room_for_wide_blocks())
    work.rows = rows_of(work.rows.pitch, wide_block_bytes);
  describe_prefetches(routes, all, work);
  return true;
}

}  // namespace interlane::detail::cuda
