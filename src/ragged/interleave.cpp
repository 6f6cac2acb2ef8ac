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

/// Four rows, which are gathered here so that they leave as whole cache lines, one after another.
/// Streaming stores to several lines at once are flushed half full.
template <std::size_t Lanes>
class row_buffer {
 public:
  [[gnu::always_inline]] void put(std::size_t first_lane, quad a, quad b, quad c, quad d) {
    const auto ab_low = quad_halves(quad{a[0], b[0], a[1], b[1]});
    const auto cd_low = quad_halves(quad{c[0], d[0], c[1], d[1]});
    const auto ab_high = quad_halves(quad{a[2], b[2], a[3], b[3]});
    const auto cd_high = quad_halves(quad{c[2], d[2], c[3], d[3]});
    quad_halves* to = quads_ + first_lane / 4;
    to[0] = quad_halves{ab_low[0], cd_low[0]};
    to[row_quads] = quad_halves{ab_low[1], cd_low[1]};
    to[2 * row_quads] = quad_halves{ab_high[0], cd_high[0]};
    to[3 * row_quads] = quad_halves{ab_high[1], cd_high[1]};
  }

  /// Returns the end of what it wrote.
  template <bool Streaming>
  [[gnu::always_inline]] std::byte* write(std::byte* to, std::size_t rows) const {
    const std::size_t count = rows * row_quads;
#ifdef __SSE2__
    if constexpr (Streaming) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < count; ++i)
        _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i, __m128i(quads_[i]));
      return to + count * quad_bytes;
    }
#endif
    std::memcpy(to, quads_, count * quad_bytes);
    return to + count * quad_bytes;
  }

 private:
  static constexpr std::size_t row_quads = Lanes / 4;
  alignas(64) quad_halves quads_[Lanes];
};

/// The last bytes of each lane with zeros after them, so that no load passes the end of a list.
class lane_ends {
 public:
  explicit lane_ends(const section_source& from) : from_(from.lanes.data()) {
    for (std::size_t l = 0; l < from.lanes.size(); ++l) {
      const std::size_t bytes = bytes_[l] = from_[l].count * from.item_size;
      shortest_ = std::min(shortest_, bytes);
      std::byte* end = ends_[l] + quad_bytes;
      std::memset(end, 0, quad_bytes);
      if (bytes >= quad_bytes) {
        std::memcpy(end - quad_bytes, from_[l].data + bytes - quad_bytes, quad_bytes);
      } else if (bytes >= 8) {
        copy_ends<8>(end, from_[l].data, bytes);
      } else if (bytes >= 4) {
        copy_ends<4>(end, from_[l].data, bytes);
      } else {
        for (std::size_t b = 0; b < bytes; ++b) (end - bytes)[b] = from_[l].data[b];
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
  /// From `Size` to twice as many bytes, without a call.
  template <std::size_t Size>
  static void copy_ends(std::byte* end, const std::byte* from, std::size_t bytes) {
    std::memcpy(end - bytes, from, Size);
    std::memcpy(end - Size, from + bytes - Size, Size);
  }

  const list_items* from_;
  std::size_t shortest_ = SIZE_MAX;
  std::size_t bytes_[most_lanes];
  alignas(32) std::byte ends_[most_lanes][2 * quad_bytes];
};

/// The number of lanes is a constant, so that the transposes of a step unroll.
template <std::size_t Lanes, bool Streaming>
void interleave_rows(const section_source& from, std::size_t rows, std::byte* to,
                     prefetch_queue& queue) {
  prefetch_queue::cursor ahead(queue);
  const lane_ends ends(from);
  const list_items* const lists = from.lanes.data();
  row_buffer<Lanes> buffer;
  std::size_t at = 0;
  for (; at + quad_bytes <= ends.shortest(); at += quad_bytes) {
    for (std::size_t l = 0; l < Lanes; l += 4) {
      // Four lanes move a line here. Lines that a list only starts or ends in make it one and a
      // half.
      ahead.fetch(l % 8 == 0 ? 2 : 1);
      buffer.put(l, load_quad(lists[l].data + at), load_quad(lists[l + 1].data + at),
                 load_quad(lists[l + 2].data + at), load_quad(lists[l + 3].data + at));
    }
    to = buffer.template write<Streaming>(to, 4);
  }
  for (; at / word_bytes < rows; at += quad_bytes) {
#pragma GCC unroll 1
    for (std::size_t l = 0; l < Lanes; l += 4) {
      ahead.fetch(2);
      buffer.put(l, ends.load(l, at), ends.load(l + 1, at), ends.load(l + 2, at),
                 ends.load(l + 3, at));
    }
    to = buffer.template write<Streaming>(to, std::min<std::size_t>(4, rows - at / word_bytes));
  }
}

template <bool Streaming>
auto interleaver_for(std::size_t lanes) {
  return lanes == 8    ? interleave_rows<8, false>  // Streaming wants rows of whole cache lines.
         : lanes == 16 ? interleave_rows<16, Streaming>
         : lanes == 32 ? interleave_rows<32, Streaming>
                       : interleave_rows<64, Streaming>;
}

}  // namespace

void prefetch_queue::add(const section_source& section, std::size_t rows) {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t most_lines = 64;  // Of a lane. With 64 lanes they fill a small L2 cache.
  if (rows == 0) return;
  const std::size_t lines = std::min(divide_up(rows * word_bytes, line_bytes) + 1, most_lines);
  lines_.resize(std::max(lines_.size(), count_ + lines * section.lanes.size() + 2));
  const std::byte** to = lines_.data() + count_;
  for (const list_items& list : section.lanes) {
    const auto start = reinterpret_cast<std::uintptr_t>(list.data);
    const std::uintptr_t first = start / line_bytes * line_bytes;
    // Every lane writes as many entries, and keeps those it needs, so that no branch is mistaken.
    for (std::size_t line = 0; line < lines; ++line)
      to[line] = reinterpret_cast<const std::byte*>(first + line * line_bytes);
    to += std::min(lines, divide_up(start - first + list.count * section.item_size, line_bytes));
  }
  count_ = to - lines_.data();
}

void prefetch_queue::finish() {
  for (cursor rest(*this); rest.fetch(1);) {
  }
  count_ = done_ = 0;
}

void interleave(const section_source& from, std::size_t rows, std::byte* to, prefetch_queue& ahead,
                bool streaming) {
  const std::size_t lanes = from.lanes.size();
  (streaming ? interleaver_for<true>(lanes) : interleaver_for<false>(lanes))(from, rows, to, ahead);
}

void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace interlane::detail
