#include "convert/cpu/changer.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>

#include "base/interruption.hpp"
#include "convert/cpu/streaming.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cpu {
namespace {

constexpr std::size_t changed_chunk_bytes = std::size_t{4} << 20;
// Preparing for whole blocks takes about as long as they save in this many.
constexpr std::size_t least_whole_blocks = 8;
// An image has this much of each of the destination's groups, since DRAM is slow at shorter bursts.
constexpr std::size_t image_group_bytes = 256;

/// Whether each route is taken alone: as one array, or as one in each record.
bool goes_by_arrays(const routing& routes) {
  const auto is_array = [&](const route& path) { return is_contiguous(routes, path); };
  return !routes.puts_bits && !routes.has_nulls &&
         (has_long_routes(routes) || std::ranges::all_of(routes.routes, is_array));
}

/// Between whole records, a short route of an odd size would take two copies of its own. Cut into
/// sizes that a segment has slots for, it joins the transpositions around it.
routing cut_for_slots(routing routes) {
  std::vector<route> cut;
  for (route path : routes.routes) {
    const std::size_t size = std::max(path.size, path.source_size());
    const bool is_cut = size < segment_bytes && !in_lanes(*routes.to, path.to, path.size) &&
                        !in_lanes(*routes.from, path.from, path.source_size());
    while (is_cut && !std::has_single_bit(path.size)) {
      route& first = cut.emplace_back(path);
      first.size = std::bit_floor(path.size);
      path.from.offset += first.source_size();
      path.to.offset += first.size;
      path.size -= first.size;
    }
    cut.push_back(path);
  }
  routes.routes = std::move(cut);
  return routes;
}

}  // namespace

/// One thread's share. Only its constructor can fail. A destination without bases is not written.
class changer::worker {
 public:
  worker(const changer& owner, std::size_t count) : owner_(owner), routes_(owner.routes_) {
    pixel_workers_.reserve(owner.pixel_jobs_.size());
    for (const auto& [inner, pixels] : owner.pixel_jobs_) {
      pixel_workers_.emplace_back(pixels, inner.pixels());
      pixel_sources_.resize(std::max(pixel_sources_.size(), inner.routes().from->groups.size()));
      pixel_targets_.resize(std::max(pixel_targets_.size(), inner.routes().to->groups.size()));
    }
    if (owner.loose_) {
      loose_.emplace(routes_, *owner.loose_, count);
      return;
    }
    changes_.reserve(routes_.routes.size());
    for (const route& path : routes_.routes) changes_.emplace_back(path.change, active_kernels());
  }

  bool run(const records& from, const records& to, std::size_t count, stores kind) {
    all_fit_ = true;
    loose_ ? change_blocks(from, to, count, kind) : change_arrays(from, to, count, kind);
    for (std::size_t job = 0; job < pixel_workers_.size(); ++job) {
      const pixel_routes& inner = owner_.pixel_jobs_[job].inner;
      for (std::size_t i = 0; i < count; ++i) {
        all_fit_ &=
            pixel_workers_[job].run(inner.source(from.from(i), pixel_sources_),
                                    inner.target(to.from(i), pixel_targets_), inner.pixels(), kind);
      }
    }
    return all_fit_;
  }

 private:
  void change_blocks(const records& from, const records& to, std::size_t count, stores kind) {
    std::size_t done = 0;
    try {
      done = run_whole(from, to, count, kind);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the rest needs no memory.
    }
    run_loose(from.from(done), to.from(done), count - done);
  }

  void run_loose(const records& from, const records& to, std::size_t count) {
    const std::size_t length = owner_.loose_->length;
    for (std::size_t done = 0; done < count; done += length)
      all_fit_ &= loose_->run(from.from(done), to.from(done), std::min(length, count - done));
  }

  /// Converts whole blocks, and the records before the first. Returns how many records that was.
  std::size_t run_whole(const records& from, const records& to, std::size_t count, stores kind) {
    if (count < least_whole_blocks * owner_.loose_->length) return 0;
    const block_plan& plan =
        owner_.whole_.get([&] { return block_plan(routes_, block_kind::whole); });
    const std::size_t head = records_to_common_tile(from, to);
    // The movers may touch a few records after the last block.
    if (plan.length == 0 || head > count || head + plan.length + segment_bytes > count) return 0;
    const std::size_t blocks = (count - head - segment_bytes) / plan.length;
    block_changer whole(routes_, plan, plan.length);
    pacer pace(active_kernels());
    whole.bind_source(from.from(head));
    std::size_t done = 0;
    const auto run_blocks = [&](std::size_t which, std::size_t number) {
      for (std::size_t i = 0; i < number; ++i) all_fit_ &= whole.run(done++, which, i, pace);
    };
    const auto run_cached = [&](std::size_t number) {
      whole.bind_target(0, to.from(head + done * plan.length));
      run_blocks(0, number);
    };
    run_loose(from, to, head);

    const std::size_t each = blocks_in_image(plan);
    if (kind == stores::streamed && blocks > 2 * each &&
        (!to.bases || std::ranges::all_of(routes_.to->groups, &group_geometry::owned))) {
      run_cached(1);  // Streaming needs the line before its first block.
      const std::vector<std::size_t> prefetched = dense_groups(routes_);
      std::size_t read = 0;
      for (const std::size_t group : prefetched)
        read += from.shape->group_bytes(group, plan.length);
      std::size_t written = 0;
      for (std::size_t group = 0; to.bases && group < to.shape->groups.size(); ++group)
        written += to.shape->group_bytes(group, plan.length);
      stream_blocks(active_kernels(), each * plan.length, (blocks - 1) / each,
                    from.from(head + plan.length), to.from(head + plan.length), prefetched,
                    block_sizes(), [&](std::size_t n, const records& image, memory_work& work) {
                      if (n == 0) pace.start(work, read, written);
                      if (n < 2) whole.bind_target(n, image);
                      run_blocks(n % 2, each);
                    });
      pace.stop();
    }
    run_cached(blocks - done);
    return head + blocks * plan.length;
  }

  std::size_t blocks_in_image(const block_plan& plan) const {
    const std::size_t bytes =
        std::min(routes_.to->groups.size() * image_group_bytes, largest_block_bytes);
    return divide_up(bytes, plan.length * routes_.record_bytes);
  }

  void change_arrays(const records& from, const records& to, std::size_t count, stores kind) {
    const bool streams = kind == stores::streamed;
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      const route& path = routes_.routes[i];
      const std::size_t together = is_contiguous(routes_, path) ? count : 1;
      const std::size_t numbers = together * (path.size / path.change.to_size);
      for (std::size_t first = 0; first < count; first += together) {
        const std::byte* source = path.change.is_constant()
                                      ? nullptr
                                      : value_at(from, path.from, path.source_size(), first);
        std::byte* target = to.bases ? value_at(to, path.to, path.size, first) : nullptr;
        all_fit_ &= streams ? changes_[i].stream(source, target, numbers)
                            : changes_[i].run({source}, target, numbers);
      }
    }
    if (streams) active_kernels().finish_streaming();
  }

  const changer& owner_;
  const routing& routes_;
  std::optional<block_changer> loose_;
  std::vector<column_change> changes_;  ///< Of each route, where they go by arrays.
  std::vector<worker> pixel_workers_;
  std::vector<std::byte*> pixel_sources_;
  std::vector<std::byte*> pixel_targets_;
  bool all_fit_ = true;
};

changer::changer(const routing& routes)
    : source_bytes_(routes.source_bytes),
      result_bytes_(routes.record_bytes),
      routes_(cut_for_slots(without_pixels(routes))) {
  for (const route& path : routes.routes) {
    if (!path.change.pixels) continue;
    const pixel_routes inner(routes, path, false);
    pixel_jobs_.push_back({inner, changer(inner.routes())});
  }
  if (!goes_by_arrays(routes_)) loose_.emplace(routes_, block_kind::loose);
}

bool changer::run_serial(const records& from, const records& to, std::size_t count,
                         stores kind) const {
  return count == 0 || worker(*this, count).run(from, to, count, kind);
}

bool changer::fits(const records& from, std::size_t count, unsigned thread_limit) const {
  return run(from, {routes_.to.get(), nullptr, 0}, count, thread_limit);
}

bool changer::run(const records& from, const records& to, std::size_t count, unsigned thread_limit,
                  std::size_t whole_count) const {
  if (count == 0) return true;
  const std::size_t record_bytes = std::max(source_bytes_, result_bytes_);
  const auto mean_bytes = divide_up<std::size_t>(source_bytes_ + result_bytes_, 2);
  const stores kind = stores_for(count * mean_bytes, whole_count * mean_bytes);
  const unsigned threads = threads_for(count * record_bytes, thread_limit);
  // A lone thread has chunks only so that it can be interrupted between them.
  const std::size_t chunk_bytes = threads == 1 ? 8 * changed_chunk_bytes : changed_chunk_bytes;
  const auto chunks = round_up<std::size_t>(divide_up(count * record_bytes, chunk_bytes), threads);
  const std::size_t most =
      round_up(divide_up(count, chunks), record_bytes < page_bytes ? line_bytes : 1);

  std::vector<worker> workers;
  workers.reserve(threads);
  for (unsigned i = 0; i < threads; ++i) workers.emplace_back(*this, count);
  std::atomic<std::size_t> taken = 0;
  std::atomic<bool> all_fit = true;
  run_parallel(threads, [&](unsigned thread) {
    for (std::size_t first = 0; all_fit && (first = taken.fetch_add(most)) < count;) {
      try {
        to.bases ? poll_while_writing() : poll_interruption();
      } catch (...) {
        taken = count;
        throw;
      }
      if (!workers[thread].run(from.from(first), to.from(first), std::min(most, count - first),
                               kind))
        all_fit = false;
    }
  });
  return all_fit;
}

}  // namespace interlane::detail::cpu
