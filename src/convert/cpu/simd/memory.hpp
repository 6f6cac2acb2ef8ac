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
/// It is copied a word at a time, and the kernels are built without auto-vectorisation, on purpose:
/// a vector load of words that were just stored waits for every earlier store, streamed ones
/// included.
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

  HWY_INLINE void take_line() {
    prefetch_line(home_.prefetch_step);
    write_line();
  }

  HWY_INLINE void take_lines(size_t count) {
    const size_t bytes = count * line_bytes;
    if (prefetch_ + bytes > prefetch_end_ || end_ - from_ < bytes) {
      for (size_t i = 0; i < count; ++i) take_line();
      return;
    }
    const size_t step = home_.prefetch_step;
#pragma GCC unroll 8
    for (size_t at = 0; at < bytes; at += line_bytes) {
      prefetch(prefetch_);
      prefetch_ += step;
      stream_line(reinterpret_cast<byte*>(from_ + distance_ + at),
                  reinterpret_cast<const byte*>(from_ + at));
    }
    from_ += bytes;
  }

  /// These two return whether their queue had a line.
  HWY_INLINE bool prefetch_line(size_t step = line_bytes) {
    if (HWY_UNLIKELY(prefetch_ >= prefetch_end_)) {
      const line_span& span = *home_.prefetches.next;
      if (span.from == span.end) return false;
      ++home_.prefetches.next;
      prefetch_ = span.from;
      prefetch_end_ = span.end;
    }
    prefetch(prefetch_);
    prefetch_ += step;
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

 private:
  memory_work& home_;
  std::uintptr_t prefetch_;
  std::uintptr_t prefetch_end_;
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

  HWY_INLINE void take_line() {
    prefetch<cache_level::first>(next_);
    next_ += home_.prefetch_step;
  }

 private:
  memory_work& home_;
  std::uintptr_t next_;
};

struct idle_memory {
  HWY_INLINE explicit idle_memory(memory_work& /*none*/) {}
  HWY_INLINE void take_line() {}
};

inline void advance(memory_work& work, size_t prefetches, size_t writes) {
  busy_memory memory(work);
  for (size_t i = 0; i < prefetches; ++i) memory.prefetch_line();
  for (size_t i = 0; i < writes; ++i) memory.write_line();
}

inline void drain(memory_work& work, bool prefetches_too) {
  busy_memory memory(work);
  while (memory.write_line()) memory.prefetch_line();
  while (prefetches_too && memory.prefetch_line()) {
  }
}

inline void finish_streaming() { hwy::FlushStream(); }

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
