// Exact copies of strided pieces: runs of lanes, and whatever no segment carries.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

template <size_t Bytes>
HWY_INLINE void copy_fixed(byte* to, const byte* from) {
  // Wider moves gain nothing here, and slow the clock of some processors.
  const bytes_tag<std::min(Bytes, 2 * segment_bytes)> d;
  if constexpr (Bytes < segment_bytes || HWY_TARGET == HWY_SCALAR) {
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
    memory.template take_turns<divide_up(Unit * Moves, line_bytes)>();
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
      memory.template take_turns<1>();
    }
    copy_fixed<line_bytes>(to + last, from + last);
    memory.template take_turns<1>();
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
HWY_INLINE void copy_with(std::span<const copy_shape> shapes, const cursor* cursors,
                          const block& part, memory_work& work) {
  Memory memory(work);
  for (const auto& [bytes, from_step, to_step] : shapes) {
    const cursor& from = *cursors++;
    const cursor& to = *cursors++;
    // The inner loop goes across runs, unless their records lie apart and are the more numerous.
    copy_call call{part.start_of(to), part.start_of(from), to.run_step,
                   from.run_step,     part.runs,           static_cast<size_t>(bytes)};
    copy_call outer{nullptr, nullptr, to_step, from_step, part.length, 0};
    if (from_step == bytes && to_step == bytes) {
      call.bytes *= std::exchange(outer.count, 1);
    } else if (part.runs <= part.length) {
      std::swap(call.to_step, outer.to_step);
      std::swap(call.from_step, outer.from_step);
      std::swap(call.count, outer.count);
    }
    for (;; call.to += outer.to_step, call.from += outer.from_step) {
      call.bytes > 2 * line_bytes ? copy_long(call, memory)
                                  : copy_at_most<line_bytes>(call, memory);
      if (--outer.count == 0) break;
    }
  }
}

HWY_FLATTEN inline void copy(std::span<const copy_shape> shapes, const cursor* cursors,
                             const block& part, memory_work& work) {
  work.streams ? copy_with<busy_memory>(shapes, cursors, part, work)
               : copy_with<idle_memory>(shapes, cursors, part, work);
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
