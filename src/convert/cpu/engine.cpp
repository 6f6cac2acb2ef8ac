#include "convert/cpu/engine.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "convert/cpu/streaming.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
long knob(const char* name, long value) { const char* v = getenv(name); return v ? atol(v) : value; }
namespace {

// Two such images and the source's block still fit the second-level cache.
constexpr std::size_t largest_block_bytes = std::size_t{256} << 10;
// Smaller output may well be read again from the last-level cache.
constexpr std::size_t least_streamed_bytes = std::size_t{8} << 20;
constexpr std::size_t thread_chunk_bytes = std::size_t{4} << 20;

/// About `bytes` of records, as a multiple of `unit`, or 0 if one unit is too many.
std::size_t block_of(std::size_t bytes, std::size_t record_bytes, std::size_t unit) {
  if (unit > most_block_records || unit * record_bytes > largest_block_bytes) return 0;
  return std::max(unit, std::min(bytes / record_bytes, most_block_records) / unit * unit);
}

}  // namespace

engine::engine(routing routes) : routes_(std::move(routes)), program_(compile(routes_)) {
  const geometry& from = *routes_.from;
  const geometry& to = *routes_.to;
  is_plain_copy_ = std::all_of(routes_.routes.begin(), routes_.routes.end(),
                               [&](const route& path) { return is_contiguous(routes_, path); });

  for (const operand& bytes : program_.fast.operands) {
    const geometry& shape = bytes.side == owner::source ? from : to;
    if (bytes.side != owner::scratch && shape.width == 1 && bytes.tile_stride > widest_.tile_stride) widest_ = bytes;
  }

  std::vector<std::size_t> used(from.groups.size(), 0);
  for (const route& path : routes_.routes) used[path.from.group] += path.size * from.width;
  std::size_t read = 0;
  for (std::size_t group = 0; group < used.size(); ++group) {
    const auto stride = static_cast<std::size_t>(std::max<std::ptrdiff_t>(0, from.groups[group].tile_stride));
    if (used[group] == 0 || stride == 0 || stride > std::max(2 * used[group], 2 * line_bytes)) continue;
    prefetched_groups_.push_back(group);
    read += stride / from.width;
  }
  std::size_t written = 0;
  std::size_t tiles_for_whole_lines = 1;
  bool owns_all = true;
  for (const group_geometry& group : to.groups) {
    owns_all &= group.owned;
    written += (group.owned ? group.tile_stride : group.leaf_bytes) / to.width;
    tiles_for_whole_lines = std::max(tiles_for_whole_lines, line_bytes / std::gcd<std::size_t>(group.tile_stride, line_bytes));
  }
  const std::size_t record_bytes = std::max(read, written);

  // Without windows no line is used twice, so nothing has to stay in the first-level cache.
  const std::size_t cached_bytes = program_.fast.windows.empty() && std::max(from.width, to.width) > 1 ? knob("CBLOCK2", 32768) : knob("CBLOCK", 8192);
  cached_block_ = std::max(block_of(cached_bytes, record_bytes, knob("CUNIT", 64)), block_of(cached_bytes, record_bytes, 1));
  cached_block_ = block_of(cached_bytes, record_bytes, knob("CUNIT", 64));
  if (cached_block_ == 0) cached_block_ = std::max<std::size_t>(1, largest_block_bytes / record_bytes);

  const bool one_width = from.width == 1 || to.width == 1 || from.width == to.width;
  const std::size_t unit = std::lcm(to.width * tiles_for_whole_lines, from.width);
  const std::size_t least = std::min<std::size_t>(knob("UNIT", 64) * record_bytes, largest_block_bytes);
  const std::size_t wanted = block_of(std::max<std::size_t>(knob("BLOCK", 4096), least), record_bytes, unit);
  const std::size_t even = block_of(std::max<std::size_t>(knob("BLOCK", 4096), least), record_bytes, std::lcm<std::size_t>(unit, 32));
  streamed_block_ = owns_all && one_width ? (even != 0 && even <= 2 * wanted ? even : wanted) : 0;
}

void engine::run_cached(const kernel_set& kernels, const records& from, const records& to, std::size_t count,
                        bool exact) const {
  scratch_columns scratch;
  call_list calls(kernels, scratch);
  memory_work work;
  const auto steps_for = [&](std::size_t length) {
    return exact || length < program_.least_run ? &program_.exact : &steps(kernels);
  };
  for (std::size_t done = 0; done < count;) {
    const records source = from.from(done);
    const records target = to.from(done);
    const block full = next_block(source, target, std::min(count - done, cached_block_));
    const step_list* steps = steps_for(full.length);
    calls.bind(*steps, full.length, source, target);

    // These calls serve while each side moves by whole tiles, or stays in one.
    const auto reach = [&](const records& side) {
      return full.length == side.shape->width ? count : side.room_in_tile();
    };
    std::size_t left = std::min({reach(source), reach(target), count - done});
    const records& rows = widest_.side == owner::source ? source : target;
    auto lookahead = reinterpret_cast<std::uintptr_t>(rows.tile(widest_.group, 0));
    for (block part = full; left > 0; part.first_run += static_cast<std::ptrdiff_t>(part.runs)) {
      if (left < part.length) {
        if (steps_for(left) != steps) break;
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

const step_list& engine::steps(const kernel_set& kernels) const {
  return kernels.has_windows ? program_.fast : program_.exact;
}

void engine::run_serial(const records& from, const records& to, std::size_t count, stores kind) const {
  const kernel_set& kernels = active_kernels();
  if (is_plain_copy_) {
    for (const auto& [source, target, size] : routes_.routes) {
      std::byte* out = to.tile(target.group, 0) + target.offset;
      const std::byte* in = from.tile(source.group, 0) + source.offset;
      kind == stores::streamed ? stream_bytes(kernels, out, in, count * size)
                               : static_cast<void>(std::memcpy(out, in, count * size));
    }
    return;
  }

  const std::size_t safe = count - std::min(count, program_.margin);
  std::size_t done = 0;
  if (kind == stores::streamed && streamed_block_ != 0) {
    const std::size_t width = std::max(from.shape->width, to.shape->width);
    const std::size_t phase = (to.shape->width > 1 ? to.first : from.first) % width;
    const std::size_t head = streamed_block_ + (width - phase) % width;
    const block shape = next_block(from.from(head), to.from(head), streamed_block_);
    if (shape.size() == streamed_block_ && head + 2 * streamed_block_ <= safe) {
      const std::size_t blocks = (safe - head) / streamed_block_;
      run_cached(kernels, from, to, head, false);
      stream_blocks(kernels, shape.length < program_.least_run ? program_.exact : steps(kernels), shape, blocks, from.from(head), to.from(head), prefetched_groups_);
      done = head + blocks * streamed_block_;
    }
  }
  run_cached(kernels, from.from(done), to.from(done), safe - done, false);
  run_cached(kernels, from.from(safe), to.from(safe), count - safe, true);
}

void engine::run(const records& from, const records& to, std::size_t count,
                 unsigned thread_limit) const {
  const std::size_t bytes = count * routes_.record_bytes;
  const stores kind = bytes >= least_streamed_bytes ? stores::streamed : stores::cached;
  const unsigned threads = threads_for(bytes, thread_limit);
  if (threads == 1) return run_serial(from, to, count, kind);

  // Threads take chunks as they come free, so one that starts late or shares its core delays little.
  const auto chunks = round_up<std::size_t>(divide_up(bytes, thread_chunk_bytes), threads);
  const std::size_t chunk = round_up(divide_up(count, chunks), cached_block_);
  std::atomic<std::size_t> next = 0;
  run_parallel(threads, [&](unsigned) {
    for (std::size_t first = 0; (first = next.fetch_add(chunk)) < count;) {
      run_serial(from.from(first), to.from(first), std::min(chunk, count - first), kind);
    }
  });
}

}  // namespace interlane::detail::cpu
