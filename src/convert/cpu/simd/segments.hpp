// A segment is 16 bytes of a record. One byte shuffle sorts its leaves into slots, and interleaving
// four such rows turns each slot into a vector of neighbouring records:
//
//   row 0 | row 4     a0 b0 c0 d0 | a4 b4 c4 d4                a0 a1 a2 a3 | a4 a5 a6 a7
//   row 1 | row 5     a1 b1 c1 d1 | a5 b5 c5 d5    gather ->   b0 b1 b2 b3 | b4 b5 b6 b7
//   row 2 | row 6     a2 b2 c2 d2 | a6 b6 c6 d6   <- scatter   c0 c1 c2 c3 | c4 c5 c6 c7
//   row 3 | row 7     a3 b3 c3 d3 | a7 b7 c7 d7                d0 d1 d2 d3 | d4 d5 d6 d7
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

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

/// Turns {0 1 | 4 5}, {2 3 | 6 7} into {0 1 | 2 3}, {4 5 | 6 7}, and back. With four blocks
/// it works only forwards.
template <class D>
HWY_INLINE void zip_blocks(D d, hn::Vec<D>& a, hn::Vec<D>& b) {
  if constexpr (hn::MaxLanes(D()) > segment_bytes) {
    const auto lower = hn::ConcatLowerLower(d, b, a);
    b = hn::ConcatUpperUpper(d, b, a);
    a = lower;
  }
  if constexpr (hn::MaxLanes(D()) == 4 * segment_bytes) {
    const hn::Repartition<std::uint64_t, D> halves;
    static constexpr std::int64_t order[] = {0, 1, 4, 5, 2, 3, 6, 7};
    const auto indices = hn::SetTableIndices(halves, order);
    a = hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(halves, a), indices));
    b = hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(halves, b), indices));
  }
}

/// Gives the addresses of rows four at a time, and needs only three registers to do so.
class row_walk {
 public:
  HWY_INLINE row_walk(byte* first, ptrdiff_t stride)
      : next_(first), stride_(stride), three_(3 * stride) {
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

/// Loads a row into each 16-byte half.
template <class D>
HWY_INLINE hn::Vec<D> load_halves([[maybe_unused]] D d, const byte* lower, const byte* upper) {
  const bytes_tag<segment_bytes> half;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // Combine() first clears the upper half, for which GCC spends an instruction.
  return {_mm256_set_m128i(load(half, upper).raw, load(half, lower).raw)};
#else
  return hn::Combine(d, load(half, upper), load(half, lower));
#endif
}

/// Loads the next four rows into the first 16-byte block of the vectors, as many more into the
/// second, and so on.
template <class D>
HWY_INLINE void load_rows(D d, row_walk& rows, hn::Vec<D> (&v)[4]) {
  if constexpr (hn::MaxLanes(D()) == segment_bytes) {
    const auto at = rows.take_four();
    for (int i = 0; i < 4; ++i) v[i] = load(d, at[i]);
  } else if constexpr (hn::MaxLanes(D()) == 4 * segment_bytes) {
    // A masked broadcast from memory needs no shuffle port.
    const hn::Repartition<std::uint32_t, D> words;
    static constexpr std::uint8_t blocks[4][8] = {{}, {0xF0, 0}, {0, 0x0F}, {0, 0xF0}};
    for (int part = 0; part < 4; ++part) {
      const auto at = rows.take_four();
      const auto mask = hn::LoadMaskBits(words, blocks[part]);
      for (int i = 0; i < 4; ++i) {
        const auto row = hn::LoadDup128(words, reinterpret_cast<const std::uint32_t*>(at[i]));
        v[i] =
            hn::BitCast(d, part == 0 ? row : hn::IfThenElse(mask, row, hn::BitCast(words, v[i])));
      }
    }
  } else {
    const auto lower = rows.take_four();
    const auto upper = rows.take_four();
    for (int i = 0; i < 4; ++i) v[i] = load_halves(d, lower[i], upper[i]);
  }
}

template <size_t Block, class D>
HWY_INLINE auto block_of(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == segment_bytes) {
    return v;
  } else {
    const hn::Half<D> half;
    constexpr size_t blocks = hn::MaxLanes(half) / segment_bytes;
    return block_of<Block % blocks>(
        half, Block < blocks ? hn::LowerHalf(half, v) : hn::UpperHalf(half, v));
  }
}

/// Rows are stored in address order: a record shorter than a segment spills zeros into the next
/// record, whose own store must come later.
template <size_t Block = 0, class D, size_t Rows>
HWY_INLINE void store_rows(D d, row_walk& rows, const hn::Vec<D> (&v)[Rows]) {
#pragma GCC unroll 4
  for (size_t first = 0; first < Rows; first += 4) {
    const auto at = rows.take_four();
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      store(block_of<Block>(d, v[first + i]), bytes_tag<segment_bytes>(), at[i]);
  }
  if constexpr ((Block + 1) * segment_bytes < hn::MaxLanes(D())) store_rows<Block + 1>(d, rows, v);
}

template <int Wide, int Narrow, bool Shuffle, class D>
HWY_INLINE void gather_step(D d, hn::Vec<D> mask, row_walk& rows,
                            byte* const (&columns)[segment_words], ptrdiff_t word_offset) {
  constexpr size_t width = hn::MaxLanes(D());
  hn::Vec<D> v[4];
  load_rows(d, rows, v);
  if constexpr (Shuffle) {
    for (auto& row : v) row = hn::TableLookupBytes(row, mask);
  }
  // Each half of the segment is one wide slot or two narrow ones.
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
                             byte* const (&columns)[segment_words], ptrdiff_t word_offset) {
  constexpr size_t width = hn::MaxLanes(D());
  // One half of the segment, for rows 0 and 1 in `a` and rows 2 and 3 in `b`.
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
  if constexpr (Shuffle) {
    for (auto& row : v) row = hn::TableLookupBytesOr0(row, mask);
  }
  store_rows(d, rows, v);
}

/// For two wide slots that lie in order, in vectors of two blocks. Rows 0 and 2 share a vector, as
/// do 1 and 3, so that nothing has to cross between the blocks.
template <bool Gather, class D>
HWY_INLINE void wide_step(D d, row_walk& rows, byte* const (&columns)[segment_words],
                          ptrdiff_t offset) {
  const auto at = rows.take_four();
  hn::Vec<D> v[2];
  for (int i = 0; i < 2; ++i)
    v[i] = Gather ? load_halves(d, at[i], at[i + 2]) : load(d, columns[i] + offset);
  zip<std::uint64_t>(d, v[0], v[1]);
  if constexpr (Gather) {
    for (int i = 0; i < 2; ++i) store(v[i], d, columns[i] + offset);
  } else {
    for (int i = 0; i < 2; ++i) store(block_of<0>(d, v[i]), hn::Half<D>(), at[i]);
    for (int i = 0; i < 2; ++i) store(block_of<1>(d, v[i]), hn::Half<D>(), at[i + 2]);
  }
}

template <bool Gather, int Wide, int Narrow, bool Shuffle>
struct segment {
  using for_short_runs = segment<Gather, Wide, Narrow, true>;  ///< One variant less to compile.

  static constexpr int slots = Wide + Narrow;
  // Rows are stored one by one, so wider vectors would save no store and add extractions.
  static constexpr size_t widest = (Gather ? 4 : 2) * segment_bytes;

  template <class D>
  static HWY_INLINE void step(D d, hn::Vec<D> mask, row_walk& rows,
                              byte* const (&columns)[segment_words], ptrdiff_t word_offset) {
    if constexpr (Wide == 2 && !Shuffle && hn::MaxLanes(D()) == 2 * segment_bytes) {
      wide_step<Gather>(d, rows, columns, 2 * word_offset);
      wide_step<Gather>(d, rows, columns, 2 * word_offset + 2 * segment_bytes);
    } else if constexpr (Gather) {
      gather_step<Wide, Narrow, Shuffle>(d, mask, rows, columns, word_offset);
    } else {
      scatter_step<Wide, Narrow, Shuffle>(d, mask, rows, columns, word_offset);
    }
  }
};

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
