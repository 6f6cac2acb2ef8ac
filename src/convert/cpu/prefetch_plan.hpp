#pragma once

// The order in which the lines of the next records are prefetched. A core's own requests are too
// few to keep the memory busy, but the second-level cache runs ahead of each stream of lines that
// it recognises. Several columns therefore alternate, a line at a time:
//
//   columns   a0 a1 a2 a3   b0 b1 b2 b3   c0 c1
//   order     a0 b0 c0  a1 b1  a2 b2 c1  a3 b3

#include <cstddef>
#include <span>
#include <vector>

#include "convert/cpu/kernels.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

/// About as many as a processor's own prefetcher follows.
inline constexpr std::size_t most_followed_streams = 24;

/// For each of these groups, its first line and the bytes of `count` records, which are whole
/// tiles.
std::vector<moving_line> streams_of(const records& side, std::span<const std::size_t> groups,
                                    std::size_t count);

/// Each *round* prefetches the next step of every stream.
class prefetch_plan {
 public:
  prefetch_plan() = default;

  /// Spreads a round over so many turns. If it has fewer lines they are asked for more than once,
  /// which costs less than a branch to skip turns would.
  prefetch_plan(std::vector<moving_line> streams, std::size_t turns);

  /// The first is the round after that at which the streams start. A queue that was returned would
  /// be copied with vector loads, which would wait for the streamed stores (simd/memory.hpp).
  void start_round(prefetch_queue& queue);

 private:
  moving_line lone_stream_ = {};  ///< It needs no list.
  std::size_t lone_stride_ = 0;
  std::vector<moving_line> lines_;
  std::size_t round_ = 0;
};

}  // namespace interlane::detail::cpu
