#include "algorithm/block_worker.hpp"

#include <algorithm>
#include <cstring>

#include "algorithm/cpu/lookahead.hpp"
#include "convert/cpu/engine.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace cpu {
namespace {

// Long enough for the prefetcher, while a page for each column of a wide record stays in the cache.
constexpr std::size_t host_page_bytes = std::size_t{16} << 10;
// A bounce buffer, and the source that it overwrites, stay in the second-level cache.
constexpr std::size_t lone_bounce_bytes = std::size_t{128} << 10;
// Larger, since the threads synchronise twice for each bufferful.
constexpr std::size_t bounce_bytes_per_thread = std::size_t{512} << 10;

void copy_while_fetching(std::byte* to, const std::byte* from, std::size_t bytes,
                         lookahead& ahead) {
  // Fewer than the misses that a core can have outstanding.
  constexpr std::size_t lines = 8;
  constexpr std::size_t piece = lines * line_bytes;
  for (; bytes >= piece; bytes -= piece, to += piece, from += piece) {
    ahead.fetch(lines);
    std::memcpy(to, from, piece);
  }
  ahead.fetch(divide_up(bytes, line_bytes));
  std::memcpy(to, from, bytes);
}

class thread_worker final : public block_worker {
 public:
  thread_worker(const routing& routes, unsigned threads)
      : engine_(routes), width_(routes.to->width), threads_(threads) {}

  std::size_t best_bounce_bytes() const override {
    return threads_ == 1 ? lone_bounce_bytes : threads_ * bounce_bytes_per_thread;
  }
  std::size_t best_page_bytes() const override { return host_page_bytes; }
  bool needs_no_bounce_buffer() const override { return false; }

  void convert(const records& from, const records& to, std::size_t count) const override {
    share_out(count, width_, [&](std::size_t first, std::size_t size) {
      engine_.run_serial(from.from(first), to.from(first), size, stores::cached);
    });
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes,
            const next_step& next) const override {
    share_out(bytes, host_page_bytes, [&](std::size_t first, std::size_t size) {
      lookahead ahead = lookahead_for(next);
      copy_while_fetching(to + first, from + first, size, ahead);
    });
  }

  void write_pages(const page_space& space, std::size_t first_tile, std::size_t tiles,
                   const next_step& next) const override {
    share_out(tiles, 1, [&](std::size_t skipped, std::size_t count) {
      lookahead ahead = lookahead_for(next);
      for (std::size_t i = 0; i < space.group_count; ++i) {
        const auto [bounce_offset, block_offset, stride, piece] = space.groups[i];
        const std::byte* from = space.bounce + bounce_offset + skipped * stride;
        std::size_t at = block_offset + (first_tile + skipped) * stride;
        for (const std::size_t end = at + count * stride; at < end;) {
          const std::size_t bytes = std::min(end, (at | (space.page_bytes - 1)) + 1) - at;
          copy_while_fetching(space.place_of(at), from, bytes, ahead);
          from += bytes;
          at += bytes;
        }
      }
    });
  }

  void move_pages(const page_space& space, const chain_list& chains) const override {
    // A slot is longer than a page, and its pieces move independently.
    const std::size_t pieces = divide_up(space.page_bytes, host_page_bytes);
    run_chunks(threads_, chains.count * pieces, 1, [&](std::size_t task, std::size_t) {
      const std::uint32_t* page = chains.pages + chains.starts[task / pieces];
      const std::uint32_t* last = chains.pages + chains.starts[task / pieces + 1] - 1;
      const std::size_t at = task % pieces * host_page_bytes;
      const std::size_t bytes = std::min(host_page_bytes, space.page_bytes - at);
      std::byte held[host_page_bytes];
      const bool is_cycle = *page == *last;
      if (is_cycle) std::memcpy(held, space.page(*page) + at, bytes);
      for (; page != last; ++page) {
        const std::byte* next = is_cycle && page + 1 == last ? held : space.page(page[1]) + at;
        std::memcpy(space.page(*page) + at, next, bytes);
      }
    });
  }

 private:
  /// Only a lone thread prefetches. Several keep the memory busy without that.
  lookahead lookahead_for(const next_step& next) const {
    return {next.from, threads_ == 1 ? next.count : 0};
  }

  template <class Task>
  void share_out(std::size_t count, std::size_t unit, const Task& task) const {
    if (threads_ == 1) return task(0, count);
    run_chunks(threads_, count, round_up(divide_up<std::size_t>(count, threads_), unit), task);
  }

  engine engine_;
  std::size_t width_;
  unsigned threads_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<const block_worker> make_cpu_worker(const routing& routes, std::size_t bytes,
                                                    const convert_options& options) {
  return std::make_unique<cpu::thread_worker>(routes, threads_for(bytes, options.threads));
}

}  // namespace interlane::detail
