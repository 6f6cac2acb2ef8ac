#include "convert/cpu/engine.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <numeric>

#include "convert/cpu/merging.hpp"
#include "convert/cpu/retiling.hpp"
#include "convert/cpu/streaming.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/layout/formula.hpp"

namespace interlane::detail::cpu {
namespace {

// A block has a multiple of this many records, which fill the vectors of any step.
constexpr std::size_t least_block_records = 32;
// A kernel's set-up takes as long as 32 records do, so a block outgrows the first-level cache
// rather than have fewer than this. The steps go through the records in order, and soon finish each
// line.
constexpr std::size_t usual_block_records = 128;
// Leaves of 1 or 2 bytes take more calls that each move less, so a block grows with their number.
constexpr std::size_t block_bytes_for_small_route = 1024;
// Smaller output is not streamed, since its next reader may well find it in the last-level cache.
constexpr std::size_t least_streamed_bytes = std::size_t{8} << 20;
// A smaller part of large output would not repay the start of its stream.
constexpr std::size_t least_streamed_part_bytes = std::size_t{256} << 10;
// Merges are done with a line once they have passed it, so the images of their blocks may spill to
// the last-level cache.
constexpr std::size_t largest_merged_block_bytes = std::size_t{1536} << 10;
// Planning the merges takes about as long as converting this many periods without them, in one call
// or in several.
constexpr std::size_t least_merged_periods = 64;
constexpr std::size_t thread_chunk_bytes = std::size_t{4} << 20;
// A lone thread has chunks only so that it can be interrupted between them.
constexpr std::size_t lone_chunk_bytes = std::size_t{32} << 20;

/// About `bytes` of records, as a multiple of `unit`, or 0 if one unit is too many.
std::size_t block_of(std::size_t bytes, std::size_t record_bytes, std::size_t unit,
                     std::size_t most) {
  if (unit > most || unit * record_bytes > largest_block_bytes) return 0;
  return std::max(unit, std::min(bytes / record_bytes, most) / unit * unit);
}

/// What a record takes in the cache, on the side where that is more.
std::size_t footprint(const routing& routes, std::span<const std::size_t> dense) {
  std::size_t read = 0;
  for (const std::size_t group : dense) read += routes.from->groups[group].tile_stride;
  std::size_t written = 0;
  for (const group_geometry& group : routes.to->groups)
    written += group.owned ? group.tile_stride : group.leaf_bytes;
  return std::max(read / routes.from->width, written / routes.to->width);
}

std::size_t small_routes(const routing& routes) {
  return std::ranges::count_if(routes.routes,
                               [](const route& path) { return path.size < scratch_word_bytes; });
}

/// How many records a step can pass before it evicts the lines that the next step needs. Records
/// whose size is a multiple of a power of two fall into only some of the cache's sets.
std::size_t records_in_cache(const step_list& steps, const block_sizes& sizes) {
  std::size_t pitch = line_bytes;
  for (const segment_step& step : steps.segments) {
    if (step.kind != step_kind::panel)
      pitch = std::max(pitch, std::gcd<std::size_t>(step.shape.record_stride, page_bytes));
  }
  return sizes.first_level_bytes / 2 / pitch;
}

/// A streamed block is whole tiles on both sides and whole lines in each group of the destination.
/// Returns 0 if there is no such block.
std::size_t streamed_block_for(const routing& routes, std::size_t record_bytes, bool copies_lanes,
                               std::size_t most, const block_sizes& sizes) {
  const geometry& from = *routes.from;
  const geometry& to = *routes.to;
  if (from.width > 1 && to.width > 1 && from.width != to.width) return 0;
  if (!std::ranges::all_of(to.groups, &group_geometry::owned)) return 0;
  const std::size_t unit = std::lcm(whole_line_records(to), from.width);
  // With columns, moving several consecutive lines of each matters more than fitting the block into
  // the first-level cache.
  const bool spills = copies_lanes || from.groups.size() > 1 || to.groups.size() > 1;
  const std::size_t for_routes = std::min(small_routes(routes) * block_bytes_for_small_route,
                                          spills ? sizes.column_bytes : sizes.tile_bytes);
  // With the next block and two images, long records would outgrow the second-level cache.
  const std::size_t for_calls =
      std::clamp(sizes.first_level_bytes, usual_block_records / 2 * record_bytes,
                 usual_block_records * record_bytes);
  const std::size_t bytes =
      std::max({for_routes, std::min(for_calls, largest_block_bytes), sizes.streamed_bytes});
  const std::size_t vector_unit = std::lcm(unit, least_block_records);
  // Shorten the block so that no store crosses a page, unless it would then be too short for whole
  // vectors, which costs more than those stores do.
  if (const std::size_t unsplit = unsplit_records(to); unsplit >= vector_unit)
    most = std::min(most, unsplit);
  const std::size_t any = block_of(bytes, record_bytes, unit, most);
  const std::size_t whole_vectors = block_of(bytes, record_bytes, vector_unit, most);
  return whole_vectors != 0 && whole_vectors <= 2 * any ? whole_vectors : any;
}

/// Not inlined, so that the stack never holds two scratch_columns at once.
[[gnu::noinline]] void merge_cached(const kernel_set& kernels, const step_list& steps,
                                    const block& periods, const records& from, const records& to) {
  scratch_columns scratch;
  call_list calls(kernels, scratch);
  calls.bind(steps, periods.length, from, to);
  memory_work work;
  work.lookahead = reinterpret_cast<std::uintptr_t>(from.tile(0, merged_runs * periods.length));
  calls.run(periods, work);
}

void copy_each_value(const routing& routes, const records& from, const records& to,
                     std::size_t count, stores kind) {
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& [source, target, size, no_change] : routes.routes) {
      std::byte* out = value_at(to, target, size, i);
      const std::byte* in = value_at(from, source, size, i);
      if (kind == stores::streamed && size >= page_bytes) {
        stream_bytes(active_kernels(), out, in, size);
      } else {
        std::memcpy(out, in, size);
      }
    }
  }
}

}  // namespace

stores stores_for(std::size_t bytes, std::size_t whole_bytes) {
  if (bytes >= least_streamed_part_bytes) bytes = std::max(bytes, whole_bytes);
  return bytes >= least_streamed_bytes ? stores::streamed : stores::cached;
}

std::size_t records_to_common_tile(const records& from, const records& to) {
  const std::size_t width = from.shape->width;
  for (std::size_t i = 0; i < to.shape->width; ++i) {
    const std::size_t skipped = from.room_in_tile() % width + i * width;
    if ((to.first + skipped) % to.shape->width == 0) return skipped;
  }
  return SIZE_MAX;
}

engine::engine(routing routes, const block_sizes& sizes)
    : routes_(std::move(routes)),
      sizes_(sizes),
      program_(compile(routes_)),
      prefetched_groups_(dense_groups(routes_)),
      is_plain_copy_(std::all_of(routes_.routes.begin(), routes_.routes.end(),
                                 [&](const route& path) { return is_contiguous(routes_, path); })) {
  for (const operand& bytes : program_.fast.operands) {
    const geometry& shape = bytes.side == owner::source ? *routes_.from : *routes_.to;
    if (bytes.side != owner::scratch && shape.width == 1 && bytes.tile_stride > widest_.tile_stride)
      widest_ = bytes;
  }
  const std::size_t record_bytes = footprint(routes_, prefetched_groups_);
  const bool copies_lanes =
      program_.fast.segments.empty() && std::max(routes_.from->width, routes_.to->width) > 1;
  // Steps that store into records wait for each line that was not prefetched, which costs more than
  // their calls unless the leaves are small.
  const bool fills_records = routes_.to->groups.size() == 1 && routes_.to->width == 1;
  const std::size_t for_calls =
      fills_records && small_routes(routes_) == 0
          ? 0
          : std::min(usual_block_records, records_in_cache(program_.fast, sizes)) * record_bytes;
  // Plain copies use no line twice, so their block need not fit the first-level cache.
  const std::size_t for_cache = copies_lanes ? sizes.first_level_bytes : sizes.cached_bytes;
  cached_block_ = block_of(std::max(std::min(for_calls, largest_block_bytes), for_cache),
                           record_bytes, least_block_records, program_.most_records);
  streamed_block_ =
      streamed_block_for(routes_, record_bytes, copies_lanes, program_.most_records, sizes);
  period_ = merges_pay(routes_, program_.fast) ? merge_period(routes_) : 0;
  if (cached_block_ != 0) return;
  if (record_bytes > routes_.routes.size() * line_bytes) {
    cached_block_ = std::max<std::size_t>(1, largest_block_bytes / record_bytes);
    return;
  }
  // The record has thousands of small leaves. The steps go through them in order and soon finish
  // each line, so the block need not fit the cache. A block that did fit would have so few records
  // that it used only part of each column's line.
  cached_block_ = least_block_records;
  if (streamed_block_ < least_block_records / 2) streamed_block_ = 0;
}

void engine::run_cached(const kernel_set& kernels, const records& from, const records& to,
                        std::size_t count, bool exact) const {
  scratch_columns scratch;
  call_list calls(kernels, scratch);
  memory_work work;
  // The next block's records would push this one's out of the cache.
  if (cached_block_ * widest_.tile_stride > sizes_.first_level_bytes / 2) work.lookahead_step = 0;
  const auto steps_for = [&](std::size_t length) {
    return exact ? &program_.exact : &steps(kernels, length);
  };
  for (std::size_t done = 0; done < count;) {
    const records source = from.from(done);
    const records target = to.from(done);
    // A short last block would take as many calls as a whole one.
    const std::size_t rest = count - done;
    const bool is_last = rest < std::min(cached_block_ * 3 / 2, program_.most_records);
    const block full = next_block(source, target, is_last ? rest : std::min(rest, cached_block_));
    const step_list* bound = steps_for(full.length);
    calls.bind(*bound, full.length, source, target);

    // The bound addresses stay valid while each side either advances by whole tiles or stays within
    // one tile.
    const auto reach = [&](const records& side) {
      return full.length == side.shape->width ? count : side.room_in_tile();
    };
    std::size_t left = std::min({reach(source), reach(target), count - done});
    const records& rows = widest_.side == owner::source ? source : target;
    auto lookahead = reinterpret_cast<std::uintptr_t>(rows.tile(widest_.group, 0));
    for (block part = full; left > 0; part.first_run += static_cast<std::ptrdiff_t>(part.runs)) {
      if (left < part.length) {
        if (steps_for(left) != bound) break;
        part.length = left;
      }
      if (left < part.size()) part.runs = left / part.length;
      work.lookahead = lookahead += part.size() * widest_.tile_stride;
      calls.run(part, work);
      left -= part.size();
      done += part.size();
    }
  }
}

block engine::bind(const kernel_set& kernels, call_list& calls, const records& from,
                   const records& to, std::size_t count, owner reused) const {
  const block shape = next_block(from, to, count);
  calls.bind(steps(kernels, shape.length), shape.length, from, to, reused);
  return shape;
}

std::size_t engine::run_merges(const kernel_set& kernels, const records& from, const records& to,
                               std::size_t count, stores kind) const {
  // The kernel needs `merged_runs` whole periods, after up to one before the common tile.
  if (period_ == 0 || count / period_ <= merged_runs || !kernels.has_segments) return 0;
  const std::atomic_ref met(periods_met_);
  if (met < least_merged_periods) met += count / period_;
  if (met < least_merged_periods) return 0;
  std::size_t done = records_to_common_tile(from, to);
  if (done == SIZE_MAX) return 0;
  const merging& planned = merging_.get(
      [&] { return merging{&kernels, plan_merges(routes_, period_, kernels.merged_bytes)}; });
  const std::size_t period_bytes = period_ * routes_.record_bytes;
  const std::size_t unit =
      std::lcm(merged_runs * period_, whole_line_records(*routes_.to)) / period_;
  block part{0, round_up(divide_up(sizes_.streamed_bytes, period_bytes), unit), period_};

  if (kind == stores::streamed && part.runs * period_bytes <= largest_merged_block_bytes &&
      done + period_ + 2 * part.size() <= count) {
    done += period_;  // Streaming needs the line before its first block.
    run_cached(kernels, from, to, done, false);
    const std::size_t blocks = (count - done) / part.size();
    stream_blocks(*planned.kernels, planned.steps, part, blocks, from.from(done), to.from(done),
                  prefetched_groups_, sizes_);
    return done + blocks * part.size();
  }
  run_cached(kernels, from, to, done, false);
  part.runs = (count - done) / period_;
  merge_cached(*planned.kernels, planned.steps, part, from.from(done), to.from(done));
  return done + part.size();
}

const step_list& engine::steps(const kernel_set& kernels, std::size_t run_length) const {
  return kernels.has_segments && run_length >= program_.least_run ? program_.fast : program_.exact;
}

void engine::run_serial(const records& from, const records& to, std::size_t count,
                        stores kind) const {
  try {
    run_kernels(from, to, count, kind);
  } catch (const std::bad_alloc&) {
    // Failing here would leave the destination half written: other threads, or earlier steps of an
    // algorithm, have already written their part.
    copy_each_value(routes_, from, to, count, stores::cached);
  }
}

void engine::run_kernels(const records& from, const records& to, std::size_t count,
                         stores kind) const {
  const kernel_set& kernels = active_kernels();
  if (is_plain_copy_) {
    for (const auto& [source, target, size, no_change] : routes_.routes) {
      std::byte* out = to.tile(target.group, 0) + target.offset;
      const std::byte* in = from.tile(source.group, 0) + source.offset;
      kind == stores::streamed ? stream_bytes(kernels, out, in, count * size)
                               : static_cast<void>(std::memcpy(out, in, count * size));
    }
    return;
  }
  if (has_long_routes(routes_)) return copy_each_value(routes_, from, to, count, kind);

  const std::size_t safe = count - std::min(count, program_.margin);
  std::size_t done = run_merges(kernels, from, to, safe, kind);
  if (done == 0)
    done = retile(kernels, program_.exact, from, to, safe, cached_block_, prefetched_groups_);
  if (done == 0 && kind == stores::streamed && streamed_block_ != 0) {
    const std::size_t width = std::max(from.shape->width, to.shape->width);
    const std::size_t first_lane = (to.shape->width > 1 ? to.first : from.first) % width;
    const std::size_t head = streamed_block_ + (width - first_lane) % width;
    const block shape = next_block(from.from(head), to.from(head), streamed_block_);
    if (shape.size() == streamed_block_ && head + 2 * streamed_block_ <= safe) {
      const std::size_t blocks = (safe - head) / streamed_block_;
      run_cached(kernels, from, to, head, false);
      stream_blocks(kernels, steps(kernels, shape.length), shape, blocks, from.from(head),
                    to.from(head), prefetched_groups_, sizes_);
      done = head + blocks * streamed_block_;
    }
  }
  run_cached(kernels, from.from(done), to.from(done), safe - done, false);
  if (safe < count) run_cached(kernels, from.from(safe), to.from(safe), count - safe, true);
}

void engine::run(const records& from, const records& to, std::size_t count, unsigned thread_limit,
                 std::size_t whole_count) const {
  const std::size_t bytes = count * routes_.record_bytes;
  const stores kind = stores_for(bytes, whole_count * routes_.record_bytes);
  const unsigned threads = threads_for(bytes, thread_limit);
  const std::size_t chunk_bytes = threads == 1 ? lone_chunk_bytes : thread_chunk_bytes;
  if (threads == 1 && bytes <= chunk_bytes) return run_serial(from, to, count, kind);

  const auto chunks = round_up<std::size_t>(divide_up(bytes, chunk_bytes), threads);
  const std::size_t chunk = round_up(divide_up(count, chunks), cached_block_);
  run_chunks(threads, count, chunk, [&](std::size_t first, std::size_t size) {
    run_serial(from.from(first), to.from(first), size, kind);
  });
}

}  // namespace interlane::detail::cpu
