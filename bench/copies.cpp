#include <algorithm>
#include <cstdint>
#include <cstring>

#include "interlane/device/threads.hpp"
#include "measure.hpp"

namespace interlane::bench {
namespace {

// The C library streams only past a size of its own, which may be several times the cache.
constexpr std::size_t cached_piece_bytes = std::size_t{256} << 10;

action in_pieces(std::byte* to, const std::byte* from, std::size_t bytes, unsigned threads,
                 std::size_t piece) {
  const std::size_t share = share_of(bytes, threads, page_bytes);
  return [=] {
    run_parallel(threads, [&](unsigned thread) {
      const std::size_t end = std::min(bytes, (thread + 1) * share);
      for (std::size_t first = thread * share; first < end; first += piece)
        std::memcpy(to + first, from + first, std::min(piece, end - first));
    });
  };
}

action streamed(std::byte* to, const std::byte* from, std::size_t bytes, unsigned threads) {
  const dynamic_view source("byte:u8", "aos", from, bytes);
  const dynamic_view target("byte:u8", "aos", to, bytes);
  // As a part of something larger, even a short copy goes past the cache.
  const convert_options options{.threads = threads, .whole_count = UINT32_MAX};
  return [=, planned = plan(source, target)] { planned.run(source, target, options); };
}

}  // namespace

action fastest_copy(std::byte* to, const std::byte* from, std::size_t bytes, unsigned threads) {
  const std::vector<action> copies = {in_pieces(to, from, bytes, threads, bytes),
                                      in_pieces(to, from, bytes, threads, cached_piece_bytes),
                                      streamed(to, from, bytes, threads)};
  const auto seconds = median_seconds(copies);
  return copies[std::ranges::min_element(seconds) - seconds.begin()];
}

}  // namespace interlane::bench
