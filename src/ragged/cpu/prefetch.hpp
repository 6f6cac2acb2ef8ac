#pragma once

// Two ways to have a tile's source in the cache before it is interleaved. Its lists are too short
// and too many for the processor to foresee.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/cache.hpp"

namespace interlane::detail {

[[gnu::always_inline]] inline void prefetch_bytes(std::uintptr_t start, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += cpu::line_bytes) cpu::prefetch(start + at);
}

/// Sequential prefetching, for sort windows that fit the cache: an address that moves through an
/// array as fast as the tiles consume it. It needs no work for each record, and reads the memory
/// from front to back.
class prefetch_front {
 public:
  /// Returns where to prefetch `bytes` for a tile that uses as many, none of them after `furthest`.
  std::uintptr_t advance(std::uintptr_t furthest, std::size_t bytes) {
    // Tiles are written in the order of their last records, so many may have nearly the same
    // `furthest`. The prefetches then run further ahead of it, up to `most_lead`.
    const std::uintptr_t start = std::clamp(next_, furthest + least_lead, furthest + most_lead);
    next_ = start + bytes;
    return start;
  }

 private:
  static constexpr std::size_t least_lead = std::size_t{4} << 10;  // A few memory latencies.
  static constexpr std::size_t most_lead = std::size_t{768} << 10;

  std::uintptr_t next_ = 0;
};

struct section_source;

/// For larger windows: the cache lines of the next tiles, fetched a few at a time while this one is
/// written.
class prefetch_queue {
 public:
  void add(const section_source& section, std::size_t lanes);

  /// The number of lines that were ever added.
  std::size_t added() const { return dropped_ + count_; }

  /// Fetches what remains of the first `lines` of those.
  void catch_up(std::size_t lines);

  /// Takes a few lines at a time from the queue, and keeps its position in registers. A burst of
  /// prefetches would stall the core until the first lines arrived.
  class cursor {
   public:
    explicit cursor(prefetch_queue& queue)
        : queue_(queue),
          next_(queue.lines_.data() + queue.done_),
          end_(queue.lines_.data() + queue.count_) {}
    cursor(const cursor&) = delete;
    cursor& operator=(const cursor&) = delete;
    ~cursor() { queue_.done_ = next_ - queue_.lines_.data(); }

    [[gnu::always_inline]] void fetch(std::ptrdiff_t lines) {
      if (end_ - next_ < lines) return;
      for (std::ptrdiff_t i = 0; i < lines; ++i) cpu::prefetch(*next_++);
    }

   private:
    prefetch_queue& queue_;
    const std::uintptr_t* next_;
    const std::uintptr_t* end_;
  };

 private:
  std::vector<std::uintptr_t> lines_;
  std::size_t dropped_ = 0;  ///< From the front of `lines_`.
  std::size_t count_ = 0;
  std::size_t done_ = 0;
};

}  // namespace interlane::detail
