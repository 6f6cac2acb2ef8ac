#include "convert/cpu/engine.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "convert/cpu/streaming.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

long knob(const char* name, long value) { const char* v = getenv(name); return v ? atol(v) : value; }

constexpr std::size_t largest_block_bytes = std::size_t{256} << 10;
constexpr std::size_t least_streamed_bytes = std::size_t{8} << 20;
constexpr std::size_t longest_scratch_column = 1024;
constexpr std::size_t chunk_bytes = std::size_t{4} << 20;

/// Runs of records in which every operand is a plain strided array.
struct piece {
  std::size_t runs;
  std::size_t length;

  std::size_t size() const { return runs * length; }
};

/// One side of a piece.
struct position {
  std::size_t width;
  std::size_t tile;
  std::size_t lane;

  position(std::size_t tile_width, std::size_t i)
      : width(tile_width), tile(width == 1 ? i : i / width), lane(width == 1 ? 0 : i % width) {}

  /// How many records follow before a tile ends.
  std::size_t room() const { return width == 1 ? SIZE_MAX : width - lane; }
  bool is_whole_tile(std::size_t length) const { return width > 1 && length == width; }
};

piece next_piece(const position& from, const position& to, std::size_t count) {
  const std::size_t length = std::min({from.room(), to.room(), count});
  const std::size_t reach = std::min({from.is_whole_tile(length) ? count : from.room(),
                                      to.is_whole_tile(length) ? count : to.room(), count});
  return {reach == length ? 1 : reach / length, length};
}

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, stores kind) {
  kind == stores::streamed ? stream_bytes(active_kernels(), to, from, bytes)
                           : static_cast<void>(std::memcpy(to, from, bytes));
}

}  // namespace

/// One thread's pass over a range of records.
class engine::worker {
 public:
  worker(const engine& plan, const records& from, const records& to, std::size_t count)
      : plan_(plan),
        kernels_(active_kernels()),
        from_(from),
        to_(to),
        count_(count),
        first_target_(from.shape->groups.size()),
        first_scratch_(first_target_ + to.shape->groups.size()) {
    groups_.reserve(first_scratch_ + window_words);
    for (const records& side : {from, to}) {
      for (std::size_t group = 0; group < side.shape->groups.size(); ++group) {
        groups_.push_back({side.bases[group], side.shape->groups[group].tile_stride});
      }
    }
    for (auto& column : scratch_) groups_.push_back({column, scratch_word_bytes});
  }

  void run(stores kind) {
    const std::size_t block = plan_.block_records_;
    const std::size_t width = to_.shape->width > 1 ? to_.shape->width : from_.shape->width;
    const std::size_t first = to_.shape->width > 1 ? to_.first : from_.first;
    const std::size_t safe = count_ - std::min(count_, plan_.program_.margin);
    // Blocks start on a tile, if tiles are no longer than they are.
    convert_cached(std::min(safe, width <= block ? (width - first % width) % width : 0));
    if (kind == stores::streamed && plan_.can_stream_) convert_streamed((safe - done_) / block);
    convert_cached(safe);
    convert_to<false>(count_, to_.first + done_, true);
  }

 private:
  struct group {
    std::byte* base;
    std::ptrdiff_t stride;
  };

  struct cursor {
    std::byte* data;
    std::ptrdiff_t lane_step;
    std::ptrdiff_t run_step;
  };

  void convert_cached(std::size_t end) {
    while (done_ < end) {
      convert_to<false>(std::min(end, done_ + plan_.block_records_), to_.first + done_, false);
    }
  }

  void convert_streamed(std::size_t blocks) {
    if (blocks == 0) return;
    const std::size_t block = plan_.block_records_;
    std::vector<line_writer::output> outputs;
    for (std::size_t group = 0; group < to_.shape->groups.size(); ++group) {
      outputs.push_back({to_.tile(group, done_), to_.shape->group_bytes(group, block)});
    }
    line_writer writer(kernels_, outputs);
    writer_ = &writer;
    const std::size_t distance = knob("DIST", 1) * block;
    prefetcher_.hint = (int)knob("HINT", 3);
    grain_ = knob("GRAIN", 1000);
    const std::size_t steps = plan_.program_.windows.size() + plan_.program_.copies.size();
    lines_per_step_ = divide_up(plan_.block_lines_, steps);
    for (; blocks > 0; --blocks) {
      prefetcher_.clear();
      if (done_ + distance + block <= count_) {
        for (const std::size_t group : plan_.prefetched_groups_) {
          prefetcher_.add(from_.tile(group, done_ + distance), from_.shape->group_bytes(group, block));
        }
      }
      for (std::size_t group = 0; group < outputs.size(); ++group) {
        groups_[first_target_ + group].base = writer.image(group);
      }
      convert_to<true>(done_ + block, 0, false);
      prefetcher_.advance(SIZE_MAX);
      writer.submit();
    }
    writer.finish();
    for (std::size_t group = 0; group < outputs.size(); ++group) {
      groups_[first_target_ + group].base = to_.bases[group];
    }
  }

  /// Converts up to record `end`. `target` is the next record's index in the destination's groups.
  template <bool Streamed>
  void convert_to(std::size_t end, std::size_t target, bool exactly) {
    const program& steps = plan_.program_;
    while (done_ < end) {
      source_ = {from_.shape->width, from_.first + done_};
      target_ = {to_.shape->width, target};
      piece_ = next_piece(source_, target_, std::min(end - done_, longest_scratch_column));
      if (exactly || piece_.length < steps.least_run || !kernels_.has_windows) {
        for (const copy_step& step : steps.exact) copy(step);
      } else {
        for (const window_step& step : steps.windows) {
          transpose(step);
          if constexpr (Streamed) feed_memory();
        }
        for (const copy_step& step : steps.copies) {
          copy(step);
          if constexpr (Streamed) feed_memory();
        }
      }
      done_ += piece_.size();
      target += piece_.size();
    }
  }

  void feed_memory() {
    for (std::size_t left = lines_per_step_; left > 0;) {
      const std::size_t now = std::min(left, grain_);
      prefetcher_.advance(now);
      writer_->advance(now);
      left -= now;
    }
  }

  cursor locate(const operand& bytes) const {
    const auto [base, stride] = groups_[bytes.group];
    const auto length = static_cast<std::ptrdiff_t>(piece_.length);
    if (bytes.group >= first_scratch_) return {base, stride, length * stride};
    const position& at = bytes.group < first_target_ ? source_ : target_;
    std::byte* data = base + static_cast<std::ptrdiff_t>(at.tile) * stride + bytes.offset;
    if (at.width == 1) return {data, stride, length * stride};
    return {data + at.lane * bytes.size, bytes.size,
            piece_.length == at.width ? stride : length * bytes.size};
  }

  void transpose(const window_step& step) const {
    const cursor rows = locate(step.records);
    window_call call;
    call.mask = step.shuffles ? &step.mask : nullptr;
    call.records = rows.data;
    call.record_stride = rows.lane_step;
    call.runs = piece_.runs;
    call.length = piece_.length;
    call.fold = step.fold;
    for (unsigned slot = 0; slot < step.wide + step.narrow; ++slot) {
      const cursor column = locate(step.columns[slot]);
      call.columns[slot] = column.data;
      call.column_steps[slot] = column.run_step;
    }
    (step.gather ? kernels_.gather : kernels_.scatter)[step.wide][step.narrow](call);
  }

  void copy(const copy_step& step) const {
    const cursor from = locate(step.from);
    const cursor to = locate(step.to);
    const std::ptrdiff_t size = step.from.size;
    const auto runs = static_cast<std::ptrdiff_t>(piece_.runs);
    const auto length = static_cast<std::ptrdiff_t>(piece_.length);
    if (from.lane_step == size && to.lane_step == size) {
      kernels_.copy_pieces(to.data, to.run_step, from.data, from.run_step, runs, length * size);
    } else if (runs <= length) {
      for (std::ptrdiff_t run = 0; run < runs; ++run) {
        kernels_.copy_pieces(to.data + run * to.run_step, to.lane_step,
                             from.data + run * from.run_step, from.lane_step, length, size);
      }
    } else {
      for (std::ptrdiff_t lane = 0; lane < length; ++lane) {
        kernels_.copy_pieces(to.data + lane * to.lane_step, to.run_step,
                             from.data + lane * from.lane_step, from.run_step, runs, size);
      }
    }
  }

  const engine& plan_;
  const kernel_set& kernels_;
  records from_;
  records to_;
  std::size_t count_;
  std::size_t first_target_;
  std::size_t first_scratch_;
  std::vector<group> groups_;

  std::size_t done_ = 0;
  position source_{1, 0};
  position target_{1, 0};
  piece piece_{};

  prefetcher prefetcher_;
  line_writer* writer_ = nullptr;
  std::size_t lines_per_step_ = 0;
  std::size_t grain_ = 0;

  alignas(line_bytes) std::byte scratch_[window_words][longest_scratch_column * scratch_word_bytes + line_bytes];
};

engine::engine(routing routes) : routes_(std::move(routes)), program_(compile(routes_)) {
  const geometry& from = *routes_.from;
  const geometry& to = *routes_.to;
  is_plain_copy_ = from.width == 1 && to.width == 1 &&
                   std::all_of(routes_.routes.begin(), routes_.routes.end(), [&](const route& path) {
                     return in_lanes(from, path.from, path.size) && in_lanes(to, path.to, path.size);
                   });
  std::vector<std::size_t> used(from.groups.size(), 0);
  for (const route& path : routes_.routes) used[path.from.group] += path.size * from.width;
  std::size_t read = 0;
  for (std::size_t group = 0; group < used.size(); ++group) {
    const std::ptrdiff_t stride = from.groups[group].tile_stride;
    if (used[group] > 0 && stride > 0 && static_cast<std::size_t>(stride) <= std::max(2 * used[group], 2 * line_bytes)) {
      prefetched_groups_.push_back(group);
      read += stride / from.width;
    }
  }
  std::size_t written = 0;
  can_stream_ = true;
  for (const group_geometry& group : to.groups) {
    written += group.owned ? group.tile_stride / to.width : group.leaf_bytes / to.width;
    can_stream_ &= group.owned;
  }
  const std::size_t bytes = std::max(read, written);
  const std::size_t unit = knob("UNIT", 64);
  block_records_ = std::max<std::size_t>(1, knob("BLOCK", 4096) / bytes / unit) * unit;
  while (block_records_ > 1 && block_records_ * bytes > largest_block_bytes) block_records_ /= 2;
  const std::size_t width = to.width > 1 ? to.width : from.width;
  if (width * bytes <= largest_block_bytes) block_records_ = round_up(block_records_, width);
  can_stream_ &= block_records_ % to.width == 0 && block_records_ * bytes <= 2 * largest_block_bytes;
  if (from.width > block_records_) prefetched_groups_.clear();
  block_lines_ = divide_up(block_records_ * bytes, line_bytes);
}

void engine::run_serial(const records& from, const records& to, std::size_t count,
                        stores kind) const {
  if (!is_plain_copy_) return worker(*this, from, to, count).run(kind);
  for (const auto& [source, target, size] : routes_.routes) {
    copy_bytes(to.tile(target.group, 0) + target.offset, from.tile(source.group, 0) + source.offset,
               count * size, kind);
  }
}

void engine::run(const records& from, const records& to, std::size_t count,
                 unsigned thread_limit) const {
  const std::size_t bytes = count * routes_.record_bytes;
  const stores kind = bytes >= least_streamed_bytes ? stores::streamed : stores::cached;
  const unsigned threads = threads_for(bytes, thread_limit);
  if (threads == 1) return run_serial(from, to, count, kind);

  // Threads take chunks as they come free, so one that starts late or shares its core delays little.
  const std::size_t chunks = round_up<std::size_t>(divide_up(bytes, chunk_bytes), threads);
  const std::size_t chunk = round_up(divide_up(count, chunks), block_records_);
  std::atomic<std::size_t> next = 0;
  run_parallel(threads, [&](unsigned) {
    for (std::size_t first = 0; (first = next.fetch_add(chunk)) < count;) {
      run_serial(from.from(first), to.from(first), std::min(chunk, count - first), kind);
    }
  });
}

}  // namespace interlane::detail::cpu
