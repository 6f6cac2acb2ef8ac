#pragma once

// Large data is converted a block at a time into an image in the cache. While one block is being
// converted, the image of the block before is streamed to memory and a later block is prefetched, a
// few lines at a time, so that the memory never idles.

#include <cstddef>
#include <span>
#include <vector>

#include "convert/cpu/kernels.hpp"

namespace interlane::detail::cpu {

/// A memcpy whose stores pass the cache.
void stream_bytes(const kernel_set& kernels, std::byte* to, const std::byte* from, std::size_t bytes);

/// Prefetches the same stretch of several sources, in instalments.
class prefetcher {
 public:
  struct stretch {
    const std::byte* begin;
    const std::byte* end;
  };

  void clear() {
    stretches_.clear();
    current_ = 0;
  }
  void add(const std::byte* begin, std::size_t bytes) { stretches_.push_back({begin, begin + bytes}); }

  void advance(std::size_t lines) {
    for (; current_ < stretches_.size(); ++current_) {
      const std::byte* at = stretches_[current_].begin;
      for (const std::byte* end = stretches_[current_].end; at < end; at += line_bytes) {
        if (lines-- == 0) {
          stretches_[current_].begin = at;
          return;
        }
        if (hint == 3) __builtin_prefetch(at, 0, 3);
        else if (hint == 2) __builtin_prefetch(at, 0, 2);
        else if (hint == 0) __builtin_prefetch(at, 0, 0);
      }
    }
  }
  int hint = 3;

 private:
  std::vector<stretch> stretches_;
  std::size_t current_ = 0;
};

/// Writes consecutive blocks of several outputs, at any alignment, in whole cache lines.
class line_writer {
 public:
  struct output {
    std::byte* start;
    std::size_t block_bytes;
  };

  line_writer(const kernel_set& kernels, std::span<const output> outputs);

  /// Where to put the next block of an output. A window may spill past its end.
  std::byte* image(std::size_t output) { return images_[filling_] + streams_[output].image_offset; }

  /// Writes up to `lines` lines of the block that was last submitted.
  void advance(std::size_t lines);

  /// Takes the images as complete, after writing what remains of the block before.
  void submit();

  /// Writes everything that is left.
  void finish();

 private:
  struct stream {
    std::byte* next;  ///< The first byte not yet written.
    std::byte* end;   ///< One past the last byte submitted.
    std::size_t block_bytes;
    std::size_t image_offset;
  };

  const std::byte* pending(const stream& out) const {
    return images_[1 - filling_] + out.image_offset + out.block_bytes - (out.end - out.next);
  }

  const kernel_set& kernels_;
  std::vector<stream> streams_;
  std::vector<std::byte> memory_;
  std::byte* images_[2];
  int filling_ = 0;
  std::size_t current_;
};

}  // namespace interlane::detail::cpu
