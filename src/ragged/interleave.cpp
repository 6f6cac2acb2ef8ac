// Four words from each of four lanes are transposed in registers, and become a piece of four rows:
//
//   lane 0: a0 a1 a2 a3        row 0: a0 b0 c0 d0 ...
//   lane 1: b0 b1 b2 b3   -->  row 1: a1 b1 c1 d1 ...
//   ...
//
// Every x86-64 and Arm processor has such registers, and with them memory is already the limit.

#include "ragged/interleave.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "ragged/format.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace interlane::detail {
namespace {

using quad = std::uint32_t __attribute__((vector_size(16)));
using quad_halves = std::uint64_t __attribute__((vector_size(16)));

constexpr std::size_t quad_bytes = sizeof(quad);
constexpr std::size_t most_lanes = 64;

quad load_quad(const std::byte* from) {
  quad words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

template <bool Streaming>
void store_quad(std::byte* to, quad_halves words) {
#ifdef __SSE2__
  if constexpr (Streaming) return _mm_stream_si128(reinterpret_cast<__m128i*>(to), __m128i(words));
#endif
  std::memcpy(to, &words, sizeof words);
}

template <bool Streaming>
[[gnu::always_inline]] inline void store_transposed(quad a, quad b, quad c, quad d, std::byte* to,
                                                    std::size_t row_bytes, std::size_t rows) {
  const auto ab_low = quad_halves(quad{a[0], b[0], a[1], b[1]});
  const auto cd_low = quad_halves(quad{c[0], d[0], c[1], d[1]});
  const auto ab_high = quad_halves(quad{a[2], b[2], a[3], b[3]});
  const auto cd_high = quad_halves(quad{c[2], d[2], c[3], d[3]});
  store_quad<Streaming>(to, quad_halves{ab_low[0], cd_low[0]});
  if (rows > 1) store_quad<Streaming>(to + row_bytes, quad_halves{ab_low[1], cd_low[1]});
  if (rows > 2) store_quad<Streaming>(to + 2 * row_bytes, quad_halves{ab_high[0], cd_high[0]});
  if (rows > 3) store_quad<Streaming>(to + 3 * row_bytes, quad_halves{ab_high[1], cd_high[1]});
}

/// The last bytes of each lane with zeros after them, so that no load passes the end of a list.
class lane_ends {
 public:
  lane_ends(const section_source& from, std::size_t lanes) : from_(from.lanes) {
    for (std::size_t l = 0; l < lanes; ++l) {
      const std::size_t bytes = bytes_[l] = from_[l].count * from.item_size;
      shortest_ = std::min(shortest_, bytes);
      std::byte* end = ends_[l] + quad_bytes;
      std::memset(end, 0, quad_bytes);
      if (bytes >= quad_bytes) {
        std::memcpy(end - quad_bytes, from_[l].data + bytes - quad_bytes, quad_bytes);
      } else if (bytes > 0) {
        std::memcpy(end - bytes, from_[l].data, bytes);
      }
    }
  }

  std::size_t shortest() const { return shortest_; }

  quad load(std::size_t l, std::size_t at) const {
    const std::size_t beyond = at + quad_bytes - bytes_[l];
    return load_quad(at + quad_bytes <= bytes_[l] ? from_[l].data + at
                                                  : ends_[l] + std::min(beyond, quad_bytes));
  }

 private:
  const list_items* from_;
  std::size_t shortest_ = SIZE_MAX;
  std::size_t bytes_[most_lanes];
  alignas(32) std::byte ends_[most_lanes][2 * quad_bytes];
};

/// An address past the end of a list is harmless here, but C++ forbids forming a pointer to it.
void prefetch_item(const list_items& list, std::size_t at) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(list.data) + at));
}

template <bool Streaming>
void interleave_rows(const section_source& from, std::size_t lanes, std::size_t rows,
                     std::byte* to) {
  const lane_ends ends(from, lanes);
  const list_items* const lists = from.lanes;
  const list_items* const next = from.next;
  const std::size_t row_bytes = lanes * word_bytes;
  std::size_t at = 0;
  // A step moves a quarter of a cache line from each lane, so it prefetches for every fourth lane.
  for (; at + quad_bytes <= ends.shortest(); at += quad_bytes, to += 4 * row_bytes) {
    for (std::size_t l = 0; l < lanes; l += 4) {
      prefetch_item(next[l + at / quad_bytes % 4], at & ~std::size_t{63});
      store_transposed<Streaming>(load_quad(lists[l].data + at), load_quad(lists[l + 1].data + at),
                                  load_quad(lists[l + 2].data + at),
                                  load_quad(lists[l + 3].data + at), to + l * word_bytes, row_bytes,
                                  4);
    }
  }
  const std::size_t prefetched = at & ~std::size_t{63};
  for (std::size_t row = at / word_bytes; row < rows; row += 4) {
    for (std::size_t l = 0; l < lanes; l += 4) {
      store_transposed<Streaming>(ends.load(l, at), ends.load(l + 1, at), ends.load(l + 2, at),
                                  ends.load(l + 3, at), to + l * word_bytes, row_bytes, rows - row);
    }
    at += quad_bytes;
    to += std::min<std::size_t>(4, rows - row) * row_bytes;
  }
  for (std::size_t l = 0; l < lanes; ++l) {
    const std::size_t last = std::max<std::size_t>(next[l].count * from.item_size, 1) - 1;
    prefetch_item(next[l], std::min(prefetched, last));
    prefetch_item(next[l], last);
  }
}

}  // namespace

void interleave(const section_source& from, std::size_t lanes, std::size_t rows, std::byte* to,
                bool streaming) {
  streaming ? interleave_rows<true>(from, lanes, rows, to)
            : interleave_rows<false>(from, lanes, rows, to);
}

void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace interlane::detail
