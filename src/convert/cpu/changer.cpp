#include "convert/cpu/changer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <numeric>

#include "base/interruption.hpp"
#include "convert/cpu/column_change.hpp"
#include "convert/cpu/streaming.hpp"
#include "convert/staging.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail::cpu {
namespace {

// Of the source and the destination together. With the columns, this about fills a first-level
// cache.
constexpr std::size_t changed_block_bytes = std::size_t{16} << 10;
// A block with fewer records would not repay the calls for each route.
constexpr std::size_t least_changed_records = 256;
constexpr std::size_t changed_chunk_bytes = std::size_t{4} << 20;

bool is_column(const geometry& shape, const leaf_place& place, std::size_t size) {
  return shape.width == 1 && in_lanes(shape, place, size);
}

/// Puts bits, which `from` has in their places, into each record's number.
template <class Word>
void merge_bits(const route& path, const std::byte* from, const records& to, std::size_t count) {
  const auto kept = static_cast<Word>(~path.change.stored_bit_mask());
  const std::ptrdiff_t step =
      to.shape->width == 1 ? to.shape->groups[path.to.group].tile_stride : sizeof(Word);
  for (std::size_t done = 0; done < count;) {
    std::byte* at = value_at(to, path.to, sizeof(Word), done);
    const std::size_t end = done + std::min(to.from(done).room_in_tile(), count - done);
    for (std::ptrdiff_t offset = 0; done < end; ++done, offset += step) {
      Word old;
      Word bits;
      std::memcpy(&old, at + offset, sizeof old);
      std::memcpy(&bits, from + done * sizeof bits, sizeof bits);
      bits |= old & kept;
      std::memcpy(at + offset, &bits, sizeof bits);
    }
  }
}

}  // namespace

/// One thread's columns. Only its constructor can fail.
class changer::worker {
 public:
  worker(const changer& owner, std::size_t count)
      : owner_(owner),
        routes_(owner.routes_.routes),
        kernels_(active_kernels()),
        block_(std::min(owner.block_, count)) {
    changes_.reserve(routes_.size());
    for (const route& path : routes_) changes_.emplace_back(path.change, kernels_);
    if (owner.goes_by_arrays_) return;
    // The spare line puts the columns in different cache sets, and takes stores that overrun.
    const auto room = [&](std::size_t size) {
      return round_up(block_ * size + segment_bytes, line_bytes) | line_bytes;
    };
    const auto place_columns = [&](auto place) {
      for (auto [side, bases] : {std::pair(&owner.reader_, &read_), {&owner.writer_, &written_}}) {
        if (!*side) continue;
        bases->resize((*side)->columns->groups.size());
        for (std::size_t i = 0; i < bases->size(); ++i)
          place((*bases)[i], room((*side)->columns->groups[i].tile_stride));
      }
      place(bits_, room(sizeof(std::uint64_t)));
    };
    std::size_t bytes = 0;
    place_columns([&](std::byte*& /*base*/, std::size_t size) { bytes += size; });
    memory_ = borrow_memory(bytes, device::cpu, nullptr);
    place_columns([&, next = memory_.get()](std::byte*& base, std::size_t size) mutable {
      base = std::exchange(next, next + size);
    });
  }

  bool run(const records& from, const records& to, std::size_t count, stores kind) {
    all_fit_ = true;
    if (owner_.goes_by_arrays_) {
      change_arrays(from, &to, count, kind);
      return all_fit_;
    }
    std::size_t done = 0;
    try {
      if (kind == stores::streamed && owner_.can_stream_) done = stream(from, to, count);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the rest needs no memory.
    }
    run_cached(from.from(done), to.from(done), count - done);
    return all_fit_;
  }

  bool fits(const records& from, std::size_t count) {
    all_fit_ = true;
    if (owner_.goes_by_arrays_) change_arrays(from, nullptr, count, stores::cached);
    for (std::size_t done = 0; !owner_.goes_by_arrays_ && done < count; done += block_) {
      const std::size_t now = std::min(block_, count - done);
      memory_work idle;
      if (owner_.reader_) move(*owner_.reader_, from.from(done), read_columns(), now, idle);
      for (std::size_t i = 0; i < routes_.size(); ++i)
        all_fit_ &= changes_[i].fits(source_of(i, from.from(done)), now * numbers_in(routes_[i]));
    }
    return all_fit_;
  }

 private:
  static std::size_t numbers_in(const route& path) { return path.size / path.change.to_size; }

  records read_columns() const { return {owner_.reader_->columns.get(), read_.data(), 0}; }

  static void move(const column_side& side, const records& from, const records& to,
                   std::size_t count, memory_work& work) {
    work.streams ? side.mover.run_beside(from, to, count, work)
                 : side.mover.run_serial(from, to, count, stores::cached);
  }

  number_column source_of(std::size_t i, const records& from) const {
    const route& path = routes_[i];
    const auto [read, nulls, written] = owner_.columns_[i];
    if (path.change.is_constant()) return {nullptr};
    const auto locate = [&](std::size_t column, const leaf_place& place) {
      return column != no_column ? read_[column] : from.tile(place.group, 0) + place.offset;
    };
    return {locate(read, path.from),
            path.change.has_nulls ? locate(nulls, path.change.mask) : nullptr};
  }

  void run_block(const records& from, const records& to, std::size_t count, memory_work& work) {
    if (owner_.reader_) move(*owner_.reader_, from, read_columns(), count, work);
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      const route& path = routes_[i];
      if (path.change.puts_bits()) continue;
      const number_column source = source_of(i, from);
      const std::size_t written = owner_.columns_[i].written;
      if (written != no_column && path.change.is_none()) {
        written_[written] = const_cast<std::byte*>(source.numbers);
        continue;
      }
      std::byte* target =
          written != no_column ? written_[written] : to.tile(path.to.group, 0) + path.to.offset;
      all_fit_ &= changes_[i].run(source, target, count * numbers_in(path), work);
    }
    if (const auto& writer = owner_.writer_)
      move(*writer, {writer->columns.get(), written_.data(), 0}, to, count, work);
    for (std::size_t i = 0; owner_.routes_.puts_bits && i < routes_.size(); ++i) {
      const route& path = routes_[i];
      if (!path.change.puts_bits()) continue;
      all_fit_ &= changes_[i].run(source_of(i, from), bits_, count, work);
      const auto merge = path.size == 1   ? merge_bits<std::uint8_t>
                         : path.size == 2 ? merge_bits<std::uint16_t>
                         : path.size == 4 ? merge_bits<std::uint32_t>
                                          : merge_bits<std::uint64_t>;
      merge(path, bits_, to, count);
    }
  }

  void run_cached(const records& from, const records& to, std::size_t count) {
    memory_work idle;
    for (std::size_t done = 0; done < count; done += block_)
      run_block(from.from(done), to.from(done), std::min(block_, count - done), idle);
  }

  /// Returns how many records it converted. Streaming needs the line before its first block, and
  /// the movers may touch a few records after its last.
  std::size_t stream(const records& from, const records& to, std::size_t count) {
    const std::size_t head = block_ + to.room_in_tile() % to.shape->width * (to.shape->width > 1);
    if (head + 2 * block_ + segment_bytes > count) return 0;
    const std::size_t blocks = (count - head - segment_bytes) / block_;
    run_cached(from, to, head);
    stream_blocks(kernels_, block_, blocks, from.from(head), to.from(head),
                  owner_.prefetched_groups_, processor_tuning(),
                  [&](std::size_t n, const records& image, memory_work& work) {
                    run_block(from.from(head + n * block_), image, block_, work);
                  });
    return head + blocks * block_;
  }

  /// With no destination, it only checks.
  void change_arrays(const records& from, const records* to, std::size_t count, stores kind) {
    memory_work idle;
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      const route& path = routes_[i];
      const std::size_t together = is_contiguous(owner_.routes_, path) ? count : 1;
      const std::size_t numbers = together * numbers_in(path);
      for (std::size_t first = 0; first < count; first += together) {
        const std::byte* source = path.change.is_constant()
                                      ? nullptr
                                      : value_at(from, path.from, path.source_size(), first);
        std::byte* target = to ? value_at(*to, path.to, path.size, first) : nullptr;
        all_fit_ &= !to                        ? changes_[i].fits({source}, numbers)
                    : kind == stores::streamed ? changes_[i].stream(source, target, numbers)
                                               : changes_[i].run({source}, target, numbers, idle);
      }
    }
    if (kind == stores::streamed) kernels_.finish_streaming();
  }

  const changer& owner_;
  const std::vector<route>& routes_;
  const kernel_set& kernels_;
  std::size_t block_;
  std::vector<column_change> changes_;
  std::shared_ptr<std::byte> memory_;
  std::vector<std::byte*> read_;
  std::vector<std::byte*> written_;  ///< That of an unchanged route points to its source's.
  std::byte* bits_ = nullptr;
  bool all_fit_ = true;
};

changer::changer(routing routes)
    : routes_(std::move(routes)),
      goes_by_arrays_(
          !routes_.puts_bits && !routes_.has_nulls &&
          (has_long_routes(routes_) ||
           std::ranges::all_of(routes_.routes,
                               [&](const route& path) { return is_contiguous(routes_, path); }))),
      prefetched_groups_(dense_groups(routes_)) {
  if (goes_by_arrays_) return;
  column_maker read(routes_.from->record);
  column_maker written(routes_.to->record);
  std::vector<route> inward;
  std::vector<route> outward;
  const auto read_column = [&](const leaf_place& place, std::size_t size) {
    if (size == 0 || is_column(*routes_.from, place, size)) return no_column;
    return inward.emplace_back(route{place, read.add(size), size}).to.group;
  };
  for (const route& path : routes_.routes) {
    columns_of_route& own = columns_.emplace_back();
    own.read = read_column(path.from, path.source_size());
    if (path.change.has_nulls) own.nulls = read_column(path.change.mask, 1);
    if (!path.change.puts_bits() && !is_column(*routes_.to, path.to, path.size))
      own.written =
          outward.emplace_back(route{written.add(path.size), path.to, path.size}).from.group;
  }
  if (!inward.empty()) {
    const shared_geometry columns = std::move(read).finish();
    reader_.emplace(columns, engine(join_routes(routes_.from, columns, std::move(inward))));
  }
  if (!outward.empty()) {
    const shared_geometry columns = std::move(written).finish();
    writer_.emplace(columns, engine(join_routes(columns, routes_.to, std::move(outward))));
  }

  const std::size_t record_bytes = routes_.source_bytes + routes_.record_bytes;
  const std::size_t fitting = std::max<std::size_t>(1, largest_block_bytes / record_bytes);
  block_ = std::min(std::max(changed_block_bytes / record_bytes, least_changed_records), fitting);
  const std::size_t unit =
      std::lcm(std::lcm(whole_line_records(*routes_.to), routes_.from->width), std::size_t{32});
  if (unit > 2 * fitting) return;
  block_ = std::max(unit, block_ / unit * unit);
  can_stream_ = std::ranges::all_of(routes_.to->groups, &group_geometry::owned);
}

bool changer::run_serial(const records& from, const records& to, std::size_t count,
                         stores kind) const {
  return count == 0 || worker(*this, count).run(from, to, count, kind);
}

bool changer::run(const records& from, const records& to, std::size_t count,
                  unsigned thread_limit) const {
  return run_in_threads(from, &to, count, thread_limit);
}

bool changer::fits(const records& from, std::size_t count, unsigned thread_limit) const {
  return run_in_threads(from, nullptr, count, thread_limit);
}

bool changer::run_in_threads(const records& from, const records* to, std::size_t count,
                             unsigned thread_limit) const {
  if (count == 0) return true;
  const std::size_t record_bytes = std::max(routes_.source_bytes, routes_.record_bytes);
  const stores kind = stores_for(count * (routes_.source_bytes + routes_.record_bytes) / 2);
  const unsigned threads = threads_for(count * record_bytes, thread_limit);
  // A lone thread has chunks only so that it can be interrupted between them.
  const std::size_t chunk_bytes = threads == 1 ? 8 * changed_chunk_bytes : changed_chunk_bytes;
  const auto chunks = round_up<std::size_t>(divide_up(count * record_bytes, chunk_bytes), threads);
  const std::size_t most = round_up(divide_up(count, chunks), block_);

  std::vector<worker> workers;
  workers.reserve(threads);
  for (unsigned i = 0; i < threads; ++i) workers.emplace_back(*this, count);
  std::atomic<std::size_t> taken = 0;
  std::atomic<bool> all_fit = true;
  run_parallel(threads, [&](unsigned thread) {
    for (std::size_t first = 0; all_fit && (first = taken.fetch_add(most)) < count;) {
      try {
        to ? poll_while_writing() : poll_interruption();
      } catch (...) {
        taken = count;
        throw;
      }
      const std::size_t size = std::min(most, count - first);
      worker& own = workers[thread];
      if (!(to ? own.run(from.from(first), to->from(first), size, kind)
               : own.fits(from.from(first), size)))
        all_fit = false;
    }
  });
  return all_fit;
}

}  // namespace interlane::detail::cpu
