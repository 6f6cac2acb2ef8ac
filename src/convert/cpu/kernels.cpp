// A window is 16 bytes of a record. One byte shuffle sorts its leaves into slots, and interleaving
// four such rows turns each slot into a vector of neighbouring records:
//
//   row 0 | row 4     a0 b0 c0 d0 | a4 b4 c4 d4                a0 a1 a2 a3 | a4 a5 a6 a7
//   row 1 | row 5     a1 b1 c1 d1 | a5 b5 c5 d5    gather ->   b0 b1 b2 b3 | b4 b5 b6 b7
//   row 2 | row 6     a2 b2 c2 d2 | a6 b6 c6 d6   <- scatter   c0 c1 c2 c3 | c4 c5 c6 c7
//   row 3 | row 7     a3 b3 c3 d3 | a7 b7 c7 d7                d0 d1 d2 d3 | d4 d5 d6 d7
//
// Rows are loaded 16 bytes at a time, so 512-bit vectors would save no load and lose a shuffle
// port. AVX-512 transposes in 256 bits, and streams whole cache lines.

#include "convert/cpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

// The kernels need vectors of a size known at compile time, and gain nothing from other variants.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#ifndef PFHINT
#define PFHINT 3
#endif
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

HWY_INLINE void stream_line(byte* to, const byte* from) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(to, from, line_bytes);
#else
  const bytes_tag<line_bytes> d;
  for (size_t i = 0; i < line_bytes; i += hn::MaxLanes(d)) {
    hn::Stream(load(d, from + i), d, reinterpret_cast<std::uint8_t*>(to + i));
  }
#endif
}

/// Keeps a memory_work in registers for the length of a kernel.
///
/// It is copied a word at a time, and this file is built without auto-vectorisation, on purpose: a
/// vector load of words that were just stored waits for every earlier store, streamed ones included.
class busy_memory {
 public:
  HWY_INLINE explicit busy_memory(memory_work& work)
      : home_(work),
        prefetch_(work.prefetches.current.from),
        prefetch_end_(work.prefetches.current.end),
        from_(work.writes.current.from),
        end_(work.writes.current.end),
        distance_(work.writes.current.distance) {}

  HWY_INLINE ~busy_memory() {
    home_.prefetches.current.from = prefetch_;
    home_.prefetches.current.end = prefetch_end_;
    home_.writes.current.from = from_;
    home_.writes.current.end = end_;
    home_.writes.current.distance = distance_;
  }

  busy_memory(const busy_memory&) = delete;
  busy_memory& operator=(const busy_memory&) = delete;

  /// Returns whether there was any work.
  HWY_INLINE bool take_line() {
    const bool prefetched = prefetch_line();
    return write_line() || prefetched;
  }

 private:
  HWY_INLINE bool prefetch_line() {
    if (HWY_UNLIKELY(prefetch_ == prefetch_end_)) {
      const line_span& span = *home_.prefetches.next;
      if (span.from == span.end) return false;
      ++home_.prefetches.next;
      prefetch_ = span.from;
      prefetch_end_ = span.end;
    }
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch_), 0, PFHINT);
    prefetch_ += line_bytes;
    return true;
  }

  HWY_INLINE bool write_line() {
    if (HWY_UNLIKELY(from_ == end_)) {
      const line_span& span = *home_.writes.next;
      if (span.from == span.end) return false;
      ++home_.writes.next;
      from_ = span.from;
      end_ = span.end;
      distance_ = span.distance;
    }
    stream_line(reinterpret_cast<byte*>(from_ + distance_), reinterpret_cast<const byte*>(from_));
    from_ += line_bytes;
    return true;
  }

  memory_work& home_;
  std::uintptr_t prefetch_;
  std::uintptr_t prefetch_end_;
  std::uintptr_t from_;
  std::uintptr_t end_;
  std::uintptr_t distance_;
};

/// The same for data in the second-level cache. The first window to reach a line of records would
/// otherwise wait for it, and the later ones leave that cache idle.
class cached_memory {
 public:
  HWY_INLINE explicit cached_memory(memory_work& work) : home_(work), next_(work.lookahead) {}
  HWY_INLINE ~cached_memory() { home_.lookahead = next_; }

  cached_memory(const cached_memory&) = delete;
  cached_memory& operator=(const cached_memory&) = delete;

  HWY_INLINE void take_line() {
#ifndef NOLOOK
    __builtin_prefetch(reinterpret_cast<const void*>(next_));
    next_ += line_bytes;
#endif
  }

 private:
  memory_work& home_;
  std::uintptr_t next_;
};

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

/// Walks the rows four at a time, in three registers.
class row_walk {
 public:
  HWY_INLINE row_walk(byte* first, ptrdiff_t stride) : next_(first), stride_(stride), three_(3 * stride) {
    hide(three_);
  }

  HWY_INLINE std::array<byte*, 4> take_four() {
    byte* first = next_;
    skip(4 * stride_);
    return {first, first + stride_, first + 2 * stride_, first + three_};
  }

  HWY_INLINE byte* take(ptrdiff_t bytes) { return std::exchange(next_, next_ + bytes); }

  HWY_INLINE void skip(ptrdiff_t bytes) {
    next_ += bytes;
    hide(next_);
  }

 private:
  /// GCC 12 would otherwise keep an offset for each of eight rows, and spill them.
  template <class T>
  static HWY_INLINE void hide(T& value) {
    asm("" : "+r"(value));
  }

  byte* next_;
  ptrdiff_t stride_;
  ptrdiff_t three_;
};

template <int Wide, int Narrow, bool Shuffle, class D>
HWY_INLINE void gather_step(D d, hn::Vec<D> mask, row_walk& rows, byte* const (&columns)[window_words],
                            ptrdiff_t word_offset) {
  constexpr size_t width = hn::MaxLanes(D());
  const bytes_tag<window_bytes> half_vector;
  hn::Vec<D> v[4];
  const auto lower = rows.take_four();
  if constexpr (width == window_bytes) {
    for (int i = 0; i < 4; ++i) v[i] = load(half_vector, lower[i]);
  } else {
    hn::Vec<decltype(half_vector)> first[4];
    for (int i = 0; i < 4; ++i) first[i] = load(half_vector, lower[i]);
    const auto upper = rows.take_four();
    for (int i = 0; i < 4; ++i) v[i] = hn::Combine(d, load(half_vector, upper[i]), first[i]);
  }
  if constexpr (Shuffle) {
    for (auto& row : v) row = hn::TableLookupBytes(row, mask);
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
HWY_INLINE void scatter_step(D d, hn::Vec<D> mask, row_walk& rows,
                             byte* const (&columns)[window_words], ptrdiff_t word_offset) {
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
  if constexpr (Shuffle) {
    for (auto& row : v) row = hn::TableLookupBytesOr0(row, mask);
  }
  const bytes_tag<window_bytes> half_vector;
  const auto lower = rows.take_four();
  if constexpr (width == window_bytes) {
    for (int i = 0; i < 4; ++i) store(v[i], half_vector, lower[i]);
  } else {
    for (int i = 0; i < 4; ++i) store(hn::LowerHalf(half_vector, v[i]), half_vector, lower[i]);
    const auto upper = rows.take_four();
    for (int i = 0; i < 4; ++i) store(hn::UpperHalf(half_vector, v[i]), half_vector, upper[i]);
  }
}

template <bool Gather, int Wide, int Narrow, bool Shuffle>
struct window {
  static constexpr int slots = Wide + Narrow;

  template <class D>
  static HWY_INLINE void step(D d, hn::Vec<D> mask, row_walk& rows, byte* const (&columns)[window_words],
                              ptrdiff_t word_offset) {
    if constexpr (Gather) {
      gather_step<Wide, Narrow, Shuffle>(d, mask, rows, columns, word_offset);
    } else {
      scatter_step<Wide, Narrow, Shuffle>(d, mask, rows, columns, word_offset);
    }
  }
};

/// Records of three words fill whole vectors, so nothing is loaded or stored twice.
template <bool Gather>
struct triple {
  static constexpr int slots = 3;

  template <class D>
  static HWY_INLINE void step(D d, hn::Vec<D> /*mask*/, row_walk& rows, byte* const (&columns)[window_words],
                              ptrdiff_t word_offset) {
    const hn::Repartition<std::uint32_t, D> words;
    auto* records = reinterpret_cast<std::uint32_t*>(rows.take(slots * hn::MaxLanes(D())));
    hn::Vec<decltype(words)> v[slots];
    if constexpr (Gather) {
      hn::LoadInterleaved3(words, records, v[0], v[1], v[2]);
      for (int i = 0; i < slots; ++i) store(hn::BitCast(d, v[i]), d, columns[i] + word_offset);
    } else {
      for (int i = 0; i < slots; ++i) v[i] = hn::BitCast(words, load(d, columns[i] + word_offset));
      hn::StoreInterleaved3(v[0], v[1], v[2], words, records);
    }
  }
};

/// Takes a step of `Kind` for each vector of records in a block.
template <class Kind, class Memory, size_t Bytes>
HWY_NOINLINE HWY_FLATTEN void sweep(const window_shape& shape, const cursor* cursors, const block& part, memory_work& work) {
  const bytes_tag<Bytes> d;
  constexpr ptrdiff_t width = Bytes;
  Memory memory(work);
  const auto mask = hn::LoadDup128(d, shape.mask.data());
  const auto whole = static_cast<ptrdiff_t>((part.length * 4 >> shape.fold) / Bytes * Bytes);
  row_walk rows(part.start_of(cursors[0]), shape.record_stride << shape.fold);
  byte* columns[window_words] = {};
  for (int slot = 0; slot < Kind::slots; ++slot) columns[slot] = part.start_of(cursors[1 + slot]);

  for (size_t runs = part.runs;;) {
    ptrdiff_t offset = 0;
    do {
      Kind::step(d, mask, rows, columns, offset);
      for (size_t i = 0; i < Bytes / window_bytes; ++i) memory.take_line();
    } while (HWY_LIKELY((offset += width) != whole));
    if (HWY_UNLIKELY(part.length * 4 % (Bytes << shape.fold) != 0)) {
      // The last step ends with the run, and so repeats some records of the one before.
      const auto last = static_cast<ptrdiff_t>(part.length * 4 >> shape.fold) - width;
      rows.skip((last - offset) * (1 << shape.fold) / 4 * shape.record_stride);
      Kind::step(d, mask, rows, columns, last);
    }
    if (--runs == 0) return;
    for (int slot = 0; slot < Kind::slots; ++slot) columns[slot] += cursors[1 + slot].run_step;
  }
}

template <class Kind>
void transpose(const window_shape& shape, const cursor* cursors, const block& part, memory_work& work) {
  constexpr size_t widest = hn::MaxLanes(bytes_tag<2 * window_bytes>());
  const bool fills = part.length * 4 >= widest << shape.fold;
  if (work.streams) {
    return fills ? sweep<Kind, busy_memory, widest>(shape, cursors, part, work)
                 : sweep<Kind, busy_memory, window_bytes>(shape, cursors, part, work);
  }
  fills ? sweep<Kind, cached_memory, widest>(shape, cursors, part, work)
        : sweep<Kind, cached_memory, window_bytes>(shape, cursors, part, work);
}

template <bool Gather, int Wide, int Narrow>
void transpose_window(const window_shape& shape, const cursor* cursors, const block& part, memory_work& work) {
  shape.shuffles ? transpose<window<Gather, Wide, Narrow, true>>(shape, cursors, part, work)
                 : transpose<window<Gather, Wide, Narrow, false>>(shape, cursors, part, work);
}

template <bool Gather>
constexpr window_kernel triples = transpose<triple<Gather>>;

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

template <bool Gather>
constexpr window_kernel triples = nullptr;

#endif

template <size_t Bytes>
HWY_INLINE void copy_fixed(byte* to, const byte* from) {
  const bytes_tag<std::min(Bytes, 2 * window_bytes)> d;
  if constexpr (Bytes < window_bytes || HWY_TARGET == HWY_SCALAR) {
    std::memcpy(to, from, Bytes);
  } else {
    for (size_t i = 0; i < Bytes; i += hn::MaxLanes(d)) store(load(d, from + i), d, to + i);
  }
}

/// Copies `count` pieces of exactly `bytes` bytes.
struct copy_call {
  byte* to;
  const byte* from;
  ptrdiff_t to_step;
  ptrdiff_t from_step;
  size_t count;
  size_t bytes;
};

/// For pieces of `Unit` to twice `Unit` bytes: one move, or two that overlap.
template <size_t Unit, size_t Moves, class Memory>
HWY_INLINE void copy_short(const copy_call& call, Memory& memory) {
  constexpr size_t together = std::clamp<size_t>(line_bytes / (Unit * Moves), 1, 16);
  const size_t rest = call.bytes - Unit;
  byte* to = call.to;
  const byte* from = call.from;
  const ptrdiff_t to_step = call.to_step;
  const ptrdiff_t from_step = call.from_step;
  const auto copy_next = [&]() HWY_ATTR {
    copy_fixed<Unit>(to, from);
    if constexpr (Moves == 2) copy_fixed<Unit>(to + rest, from + rest);
    to += to_step;
    from += from_step;
  };
  size_t left = call.count;
  for (; left >= together; left -= together) {
    for (size_t i = 0; i < together; ++i) copy_next();
    for (size_t done = 0; done < Unit * Moves; done += line_bytes) memory.take_line();
  }
  for (; left > 0; --left) copy_next();
}

template <class Memory>
HWY_INLINE void copy_long(const copy_call& call, Memory& memory) {
  const size_t last = call.bytes - line_bytes;
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(call.count); ++i) {
    byte* to = call.to + i * call.to_step;
    const byte* from = call.from + i * call.from_step;
    for (size_t at = 0; at < last; at += line_bytes) {
      copy_fixed<line_bytes>(to + at, from + at);
      memory.take_line();
    }
    copy_fixed<line_bytes>(to + last, from + last);
    memory.take_line();
  }
}

template <size_t Unit, class Memory>
HWY_INLINE void copy_at_most(const copy_call& call, Memory& memory) {
  if constexpr (Unit > 1) {
    if (call.bytes < Unit) return copy_at_most<Unit / 2>(call, memory);
    if (call.bytes > Unit) return copy_short<Unit, 2>(call, memory);
  }
  copy_short<Unit, 1>(call, memory);
}

template <class Memory>
HWY_INLINE void copy_with(std::span<const copy_shape> shapes, const cursor* cursors, const block& part, memory_work& work) {
  Memory memory(work);
  for (const auto& [bytes, from_step, to_step] : shapes) {
    const cursor& from = *cursors++;
    const cursor& to = *cursors++;
    // The inner loop goes across runs, unless their records lie apart and are the more numerous.
    copy_call call{part.start_of(to), part.start_of(from), to.run_step, from.run_step, part.runs, static_cast<size_t>(bytes)};
    copy_call outer{nullptr, nullptr, to_step, from_step, part.length, 0};
    if (from_step == bytes && to_step == bytes) {
      call.bytes *= std::exchange(outer.count, 1);
    } else if (part.runs <= part.length) {
      std::swap(call.to_step, outer.to_step);
      std::swap(call.from_step, outer.from_step);
      std::swap(call.count, outer.count);
    }
    for (;; call.to += outer.to_step, call.from += outer.from_step) {
      call.bytes > 2 * line_bytes ? copy_long(call, memory) : copy_at_most<line_bytes>(call, memory);
      if (--outer.count == 0) break;
    }
  }
}

struct idle_memory {
  HWY_INLINE explicit idle_memory(memory_work& /*none*/) {}
  HWY_INLINE void take_line() {}
};

HWY_FLATTEN void copy(std::span<const copy_shape> shapes, const cursor* cursors, const block& part, memory_work& work) {
  work.streams ? copy_with<busy_memory>(shapes, cursors, part, work) : copy_with<idle_memory>(shapes, cursors, part, work);
}

void drain(memory_work& work) {
  busy_memory memory(work);
  while (memory.take_line()) {
  }
}

void finish_streaming() { hwy::FlushStream(); }

constexpr const char* target_name = HWY_TARGET == HWY_AVX3    ? "avx512"
                                    : HWY_TARGET == HWY_AVX2  ? "avx2"
                                    : HWY_TARGET == HWY_SSSE3 ? "ssse3"
                                    : HWY_TARGET == HWY_NEON  ? "neon"
                                                              : "scalar";

const kernel_set* target_kernels() {
  static constexpr kernel_set kernels{target_name,        HWY_TARGET != HWY_SCALAR, all_windows<true>,
                                      all_windows<false>, triples<true>, triples<false>, copy, drain,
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
