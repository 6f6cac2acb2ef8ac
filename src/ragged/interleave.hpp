#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "interlane/ragged/members.hpp"

namespace interlane::detail {

/// One section of a tile, before it is interleaved.
struct section_source {
  std::span<const list_items> lanes;  ///< In use or not.
  std::size_t item_size;
};

/// The cache lines of the next tile, fetched a few at a time while this one is written. A tile's
/// lists are too short and too many for the processor to foresee.
class prefetch_queue {
 public:
  void add(const section_source& section, std::size_t rows);

  /// Keeps its place in registers. A burst of prefetches would stall until the first ones arrive.
  class cursor {
   public:
    explicit cursor(prefetch_queue& queue)
        : queue_(queue),
          next_(queue.lines_.data() + queue.done_),
          end_(queue.lines_.data() + queue.count_) {}
    cursor(const cursor&) = delete;
    cursor& operator=(const cursor&) = delete;
    ~cursor() { queue_.done_ = next_ - queue_.lines_.data(); }

    /// Returns whether there were any left.
    bool fetch(std::size_t lines) {
      constexpr int into_level_2 = 2;
      if (next_ >= end_) return false;
      for (std::size_t i = 0; i < lines; ++i) __builtin_prefetch(*next_++, 0, into_level_2);
      return true;
    }

   private:
    prefetch_queue& queue_;
    const std::byte* const* next_;
    const std::byte* const* end_;
  };

  /// Fetches what remains, and empties the queue.
  void finish();

 private:
  std::vector<const std::byte*> lines_;  ///< With room for a cursor to run a little over.
  std::size_t count_ = 0;
  std::size_t done_ = 0;
};

/// Writes `rows` rows, with zeros past the end of each lane's items. `to` is aligned to 32 bytes.
/// With `streaming` it bypasses the cache, until finish_streaming().
void interleave(const section_source& from, std::size_t rows, std::byte* to, prefetch_queue& ahead,
                bool streaming);

void finish_streaming();

}  // namespace interlane::detail
