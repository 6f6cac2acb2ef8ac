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

std::vector<action> host_copies(std::byte* to, const std::byte* from, std::size_t bytes,
                                unsigned threads) {
  return {in_pieces(to, from, bytes, threads, bytes),
          in_pieces(to, from, bytes, threads, cached_piece_bytes),
          streamed(to, from, bytes, threads)};
}

std::vector<std::optional<double>> beside_fastest(std::vector<action> copies,
                                                  const std::vector<action>& actions,
                                                  const stopwatch& clock) {
  const auto count = std::ssize(copies);
  copies.insert(copies.end(), actions.begin(), actions.end());
  std::vector<std::optional<double>> seconds = median_seconds(copies, clock);
  seconds[0] = *std::min_element(seconds.begin(), seconds.begin() + count);
  seconds.erase(seconds.begin() + 1, seconds.begin() + count);
  return seconds;
}

}  // namespace interlane::bench
