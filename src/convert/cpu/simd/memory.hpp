// Loads, stores, and the work that keeps the memory busy during a kernel.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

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

HWY_INLINE void stream_line(std::uintptr_t line, std::uintptr_t distance) {
  const auto* from = reinterpret_cast<const byte*>(line);
  auto* to = reinterpret_cast<byte*>(line + distance);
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
/// It is copied a word at a time, and the kernels are built without auto-vectorisation, on purpose:
/// a vector load of words that were just stored waits for every earlier store, streamed ones
/// included.
class busy_memory {
 public:
  HWY_INLINE explicit busy_memory(memory_work& work)
      : home_(work),
        prefetch_(work.prefetches.from),
        from_(work.writes.current.from),
        end_(work.writes.current.end),
        distance_(work.writes.current.distance) {}

  HWY_INLINE ~busy_memory() {
    home_.prefetches.from = prefetch_;
    home_.writes.current.from = from_;
    home_.writes.current.end = end_;
    home_.writes.current.distance = distance_;
  }

  busy_memory(const busy_memory&) = delete;
  busy_memory& operator=(const busy_memory&) = delete;

  template <size_t Turns>
  HWY_INLINE void take_turns() {
    static_assert(Turns <= most_turns);
    if (HWY_UNLIKELY(!prefetch_lines<Turns>())) home_.idle_turns += Turns;
    write_lines<Turns>();
  }

  template <size_t Lines>
  HWY_INLINE void write_lines() {
    if (Lines > 2 && end_ - from_ >= Lines * line_bytes) {
#pragma GCC unroll 8
      for (size_t i = 0; i < Lines; ++i) write_next();
    } else {
      for (size_t i = 0; i < Lines; ++i) write_line();
    }
  }

  /// These two return whether their queue had a line.
  template <size_t Turns>
  HWY_INLINE bool prefetch_lines() {
    prefetch_queue& queue = home_.prefetches;
    if (prefetch_ < queue.end) {
      const size_t stride = queue.stride;
#pragma GCC unroll 8
      for (size_t i = 0; i < Turns; ++i, prefetch_ += stride) {
        prefetch(prefetch_);
        // Zen 5, which has AVX-512, loses some of a fast kernel's prefetches, and the kernel then
        // waits for DRAM. So each line is asked for twice, a page apart.
        if constexpr (HWY_TARGET == HWY_AVX3) prefetch(prefetch_ + page_bytes);
      }
      return true;
    }
    const moving_line* lines = queue.next;
    if (HWY_UNLIKELY(lines >= queue.list_end)) return false;
    const size_t round = queue.round;
#pragma GCC unroll 8
    for (size_t i = 0; i < Turns; ++i) prefetch(lines[i].in_round(round));
    queue.next = lines + Turns;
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
    write_next();
    return true;
  }

 private:
  HWY_INLINE void write_next() {
    stream_line(from_, distance_);
    from_ += line_bytes;
  }

  memory_work& home_;
  std::uintptr_t prefetch_;
  std::uintptr_t from_;
  std::uintptr_t end_;
  std::uintptr_t distance_;
};

/// Stands in for busy_memory when nothing is streamed, and prefetches the next block's records from
/// the second-level cache into the first. Otherwise the first segment to reach a line would wait
/// for it, and the second-level cache would idle during the other segments.
class cached_memory {
 public:
  HWY_INLINE explicit cached_memory(memory_work& work) : home_(work), next_(work.lookahead) {}
  HWY_INLINE ~cached_memory() { home_.lookahead = next_; }

  cached_memory(const cached_memory&) = delete;
  cached_memory& operator=(const cached_memory&) = delete;

  template <size_t Turns>
  HWY_INLINE void take_turns() {
    for (size_t i = 0; i < Turns; ++i) prefetch<cache_level::first>(next_ + i * line_bytes);
    next_ += Turns * home_.lookahead_step;
  }

 private:
  memory_work& home_;
  std::uintptr_t next_;
};

struct idle_memory {
  HWY_INLINE explicit idle_memory(memory_work& /*none*/) {}
  template <size_t Turns>
  HWY_INLINE void take_turns() {}
};

HWY_FLATTEN inline void advance(memory_work& work, size_t prefetches, size_t writes) {
  busy_memory memory(work);
  for (size_t i = 0; i < prefetches; ++i) memory.prefetch_lines<batch_lines>();
  for (size_t i = 0; i < writes; ++i) memory.write_lines<batch_lines>();
}

HWY_FLATTEN inline void drain(memory_work& work, bool prefetches_too) {
  busy_memory memory(work);
  while (memory.write_line()) memory.prefetch_lines<1>();
  while (prefetches_too && memory.prefetch_lines<1>()) {
  }
}

inline void finish_streaming() { hwy::FlushStream(); }

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
