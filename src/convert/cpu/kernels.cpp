// A window is 16 bytes of a record. One byte shuffle sorts its leaves into slots, and interleaving
// four such rows turns each slot into a vector of neighbouring records:
//
//   row 0 | row 4     a0 b0 c0 d0 | a4 b4 c4 d4                a0 a1 a2 a3 | a4 a5 a6 a7
//   row 1 | row 5     a1 b1 c1 d1 | a5 b5 c5 d5    gather ->   b0 b1 b2 b3 | b4 b5 b6 b7
//   row 2 | row 6     a2 b2 c2 d2 | a6 b6 c6 d6   <- scatter   c0 c1 c2 c3 | c4 c5 c6 c7
//   row 3 | row 7     a3 b3 c3 d3 | a7 b7 c7 d7                d0 d1 d2 d3 | d4 d5 d6 d7
//
// Rows are loaded 16 bytes at a time, so 512-bit vectors would save no load and lose a shuffle
// port. AVX-512 transposes in 256 bits, and copies and streams in whole cache lines.

#include "convert/cpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

// The kernels need vectors of a size known at compile time, and gain nothing from other variants.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::byte;
using std::ptrdiff_t;
using std::size_t;

template <size_t Bytes>
using bytes_tag = hn::CappedTag<std::uint8_t, Bytes>;

template <class D>
HWY_INLINE auto load(D d, const byte* from) {
  return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from));
}

template <class D>
HWY_INLINE void store(hn::Vec<D> value, D d, byte* to) {
  hn::StoreU(value, d, reinterpret_cast<std::uint8_t*>(to));
}

#if HWY_TARGET != HWY_SCALAR

/// Interleaves the `Unit`s of two vectors, in each 16-byte block: the lower halves into `a`, the
/// upper into `b`.
template <class Unit, class D>
HWY_INLINE void zip(D d, hn::Vec<D>& a, hn::Vec<D>& b) {
  const hn::Repartition<Unit, D> units;
  const auto first = hn::BitCast(units, a);
  const auto second = hn::BitCast(units, b);
  a = hn::BitCast(d, hn::InterleaveLower(units, first, second));
  b = hn::BitCast(d, hn::InterleaveUpper(units, first, second));
}

/// Turns {0 1 | 4 5}, {2 3 | 6 7} into {0 1 | 2 3}, {4 5 | 6 7}, and back.
template <class D>
HWY_INLINE void zip_blocks(D d, hn::Vec<D>& a, hn::Vec<D>& b) {
  if constexpr (hn::MaxLanes(D()) > window_bytes) {
    const auto lower = hn::ConcatLowerLower(d, b, a);
    b = hn::ConcatUpperUpper(d, b, a);
    a = lower;
  }
}

template <class D>
HWY_INLINE auto load_row(D d, const byte* row, ptrdiff_t stride) {
  const bytes_tag<window_bytes> block;
  if constexpr (hn::MaxLanes(D()) > window_bytes) {
    return hn::Combine(d, load(block, row + 4 * stride), load(block, row));
  } else {
    return load(block, row);
  }
}

template <int Wide, int Narrow, bool Shuffle, class D>
HWY_INLINE void gather_step(D d, hn::Vec<D> mask, const byte* row, ptrdiff_t stride,
                            byte* const (&columns)[window_words], size_t word_offset) {
  constexpr size_t width = hn::MaxLanes(D());
  hn::Vec<D> v[4];
  for (int i = 0; i < 4; ++i) {
    v[i] = load_row(d, row + i * stride, stride);
    if constexpr (Shuffle) v[i] = hn::TableLookupBytes(v[i], mask);
  }
  // Each half of the window is one wide slot or two narrow ones.
  const auto emit_half = [&](int half) HWY_ATTR {
    hn::Vec<D> a[2] = {v[0], v[1]};
    hn::Vec<D> b[2] = {v[2], v[3]};
    if (half < Wide) {
      zip<std::uint64_t>(d, a[0], a[1]);
      zip<std::uint64_t>(d, b[0], b[1]);
      zip_blocks(d, a[half], b[half]);
      store(a[half], d, columns[half] + 2 * word_offset);
      store(b[half], d, columns[half] + 2 * word_offset + width);
      return;
    }
    zip<std::uint32_t>(d, a[0], a[1]);
    zip<std::uint32_t>(d, b[0], b[1]);
    zip<std::uint64_t>(d, a[half], b[half]);
    const int slot = 2 * half - Wide;
    if (slot < Wide + Narrow) store(a[half], d, columns[slot] + word_offset);
    if (slot + 1 < Wide + Narrow) store(b[half], d, columns[slot + 1] + word_offset);
  };
  emit_half(0);
  emit_half(1);
}

template <int Wide, int Narrow, bool Shuffle, class D>
HWY_INLINE void scatter_step(D d, hn::Vec<D> mask, byte* row, ptrdiff_t stride,
                             byte* const (&columns)[window_words], size_t word_offset) {
  constexpr size_t width = hn::MaxLanes(D());
  // One half of the window, for rows 0 and 1 in `a` and rows 2 and 3 in `b`.
  const auto take_half = [&](int half, hn::Vec<D>& a, hn::Vec<D>& b) HWY_ATTR {
    if (half < Wide) {
      a = load(d, columns[half] + 2 * word_offset);
      b = load(d, columns[half] + 2 * word_offset + width);
      zip_blocks(d, a, b);
      return;
    }
    const int slot = 2 * half - Wide;
    a = slot < Wide + Narrow ? load(d, columns[slot] + word_offset) : hn::Zero(d);
    b = slot + 1 < Wide + Narrow ? load(d, columns[slot + 1] + word_offset) : hn::Zero(d);
    zip<std::uint32_t>(d, a, b);
  };
  hn::Vec<D> v[4];
  take_half(0, v[0], v[2]);
  take_half(1, v[1], v[3]);
  zip<std::uint64_t>(d, v[0], v[1]);
  zip<std::uint64_t>(d, v[2], v[3]);
  // Rows go out in rising order: one that is shorter than a window spills zeros into the next.
  const bytes_tag<window_bytes> block;
  for (int i = 0; i < 4; ++i) {
    if constexpr (Shuffle) v[i] = hn::TableLookupBytesOr0(v[i], mask);
  }
  if constexpr (width == window_bytes) {
    for (int i = 0; i < 4; ++i) store(v[i], block, row + i * stride);
  } else {
    for (int i = 0; i < 4; ++i) store(hn::LowerHalf(block, v[i]), block, row + i * stride);
    for (int i = 0; i < 4; ++i) store(hn::UpperHalf(block, v[i]), block, row + (4 + i) * stride);
  }
}

template <bool Gather, int Wide, int Narrow, bool Shuffle, class D>
HWY_INLINE void sweep(D d, const window_call& call) {
  const auto mask = Shuffle ? hn::LoadDup128(d, call.mask->data()) : hn::Zero(d);
  const size_t step = hn::MaxLanes(D()) / 4 << call.fold;
  const size_t word_bytes = 4 >> call.fold;  // Of one record, in a narrow slot.
  const ptrdiff_t stride = call.record_stride;
  const ptrdiff_t row_stride = stride << call.fold;
  const size_t length = call.length;
  const size_t last = length - step;
  byte* records = call.records;
  byte* columns[window_words] = {};
  for (int slot = 0; slot < Wide + Narrow; ++slot) columns[slot] = call.columns[slot];

  const auto transpose = [&](byte* row, size_t word_offset) HWY_ATTR {
    if constexpr (Gather) {
      gather_step<Wide, Narrow, Shuffle>(d, mask, row, row_stride, columns, word_offset);
    } else {
      scatter_step<Wide, Narrow, Shuffle>(d, mask, row, row_stride, columns, word_offset);
    }
  };
  for (size_t runs = call.runs;;) {
    byte* row = records;
    for (size_t offset = 0; offset < last * word_bytes; offset += hn::MaxLanes(D())) {
      transpose(row, offset);
      row += step * stride;
    }
    // The last step ends with the run, and may repeat some records of the one before.
    transpose(records + last * stride, last * word_bytes);
    if (--runs == 0) return;
    records += length * stride;
    for (int slot = 0; slot < Wide + Narrow; ++slot) columns[slot] += call.column_steps[slot];
  }
}

template <bool Gather, int Wide, int Narrow>
HWY_FLATTEN void transpose_window(const window_call& call) {
  const bytes_tag<2 * window_bytes> two_blocks;
  if constexpr (hn::MaxLanes(two_blocks) > window_bytes) {
    if (call.length >= size_t{8} << call.fold) {
      return call.mask ? sweep<Gather, Wide, Narrow, true>(two_blocks, call)
                       : sweep<Gather, Wide, Narrow, false>(two_blocks, call);
    }
  }
  const bytes_tag<window_bytes> one_block;
  return call.mask ? sweep<Gather, Wide, Narrow, true>(one_block, call)
                   : sweep<Gather, Wide, Narrow, false>(one_block, call);
}

template <bool Gather>
constexpr window_kernels all_windows = {{
    {nullptr, transpose_window<Gather, 0, 1>, transpose_window<Gather, 0, 2>,
     transpose_window<Gather, 0, 3>, transpose_window<Gather, 0, 4>},
    {transpose_window<Gather, 1, 0>, transpose_window<Gather, 1, 1>,
     transpose_window<Gather, 1, 2>},
    {transpose_window<Gather, 2, 0>},
}};

#else

template <bool Gather>
constexpr window_kernels all_windows = {};

#endif

template <size_t Bytes>
HWY_INLINE void copy_fixed(byte* to, const byte* from) {
  const bytes_tag<Bytes> d;
  if constexpr (Bytes < window_bytes || HWY_TARGET == HWY_SCALAR) {
    std::memcpy(to, from, Bytes);
  } else {
    for (size_t i = 0; i < Bytes; i += hn::MaxLanes(d)) store(load(d, from + i), d, to + i);
  }
}

/// For pieces of `Unit` to twice `Unit` bytes: one move, or two that overlap.
template <size_t Unit>
HWY_INLINE void copy_short(byte* to, ptrdiff_t to_step, const byte* from, ptrdiff_t from_step,
                           ptrdiff_t count, size_t bytes) {
  const size_t rest = bytes - Unit;
  if (rest == 0) {
    HWY_UNROLL(4)
    for (ptrdiff_t i = 0; i < count; ++i) copy_fixed<Unit>(to + i * to_step, from + i * from_step);
    return;
  }
  for (ptrdiff_t i = 0; i < count; ++i) {
    copy_fixed<Unit>(to + i * to_step, from + i * from_step);
    copy_fixed<Unit>(to + i * to_step + rest, from + i * from_step + rest);
  }
}

void copy_pieces(byte* to, ptrdiff_t to_step, const byte* from, ptrdiff_t from_step, size_t pieces,
                 size_t bytes) {
  const auto count = static_cast<ptrdiff_t>(pieces);
  if (bytes > 2 * line_bytes) {
    for (ptrdiff_t i = 0; i < count; ++i) {
      byte* out = to + i * to_step;
      const byte* in = from + i * from_step;
      const size_t last = bytes - line_bytes;
      for (size_t at = 0; at < last; at += line_bytes) copy_fixed<line_bytes>(out + at, in + at);
      copy_fixed<line_bytes>(out + last, in + last);
    }
    return;
  }
  if (bytes >= 64) return copy_short<64>(to, to_step, from, from_step, count, bytes);
  if (bytes >= 32) return copy_short<32>(to, to_step, from, from_step, count, bytes);
  if (bytes >= 16) return copy_short<16>(to, to_step, from, from_step, count, bytes);
  if (bytes >= 8) return copy_short<8>(to, to_step, from, from_step, count, bytes);
  if (bytes >= 4) return copy_short<4>(to, to_step, from, from_step, count, bytes);
  if (bytes >= 2) return copy_short<2>(to, to_step, from, from_step, count, bytes);
  copy_short<1>(to, to_step, from, from_step, count, bytes);
}

void stream_lines(byte* to, const byte* from, size_t lines) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(to, from, lines * line_bytes);
#else
  const bytes_tag<line_bytes> d;
  for (size_t line = 0; line < lines * line_bytes; line += line_bytes) {
    for (size_t i = 0; i < line_bytes; i += hn::MaxLanes(d)) {
      hn::Stream(load(d, from + line + i), d, reinterpret_cast<std::uint8_t*>(to + line + i));
    }
  }
#endif
}

void finish_streaming() { hwy::FlushStream(); }

constexpr const char* target_name = HWY_TARGET == HWY_AVX3    ? "avx512"
                                    : HWY_TARGET == HWY_AVX2  ? "avx2"
                                    : HWY_TARGET == HWY_SSSE3 ? "ssse3"
                                    : HWY_TARGET == HWY_NEON  ? "neon"
                                                              : "scalar";

const kernel_set* target_kernels() {
  static constexpr kernel_set kernels{target_name,        HWY_TARGET != HWY_SCALAR, all_windows<true>,
                                      all_windows<false>, copy_pieces,              stream_lines,
                                      finish_streaming};
  return &kernels;
}

}  // namespace
}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace interlane::detail::cpu {
namespace {

HWY_EXPORT(target_kernels);  // NOLINT(readability-identifier-naming)

std::atomic<const kernel_set*> chosen_kernels = nullptr;

}  // namespace

const kernel_set& active_kernels() {
  const kernel_set* chosen = chosen_kernels.load(std::memory_order_relaxed);
  return chosen ? *chosen : *HWY_DYNAMIC_DISPATCH(target_kernels)();
}

std::vector<const kernel_set*> supported_kernels() {
  std::vector<const kernel_set*> sets;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    sets.push_back(HWY_DYNAMIC_DISPATCH(target_kernels)());
  }
  hwy::SetSupportedTargetsForTest(0);
  return sets;
}

void choose_kernels(const kernel_set& kernels) { chosen_kernels = &kernels; }

}  // namespace interlane::detail::cpu
#endif
