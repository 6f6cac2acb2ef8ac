// A segment with only 1-byte leaves, or only 2-byte ones, is transposed as a square of 16 or 8
// rows. Each half of the rows is transposed, and the two are then interleaved. With four rows:
//
//   a0 b0 c0 d0        a0 a1 b0 b1        a0 a1 a2 a3
//   a1 b1 c1 d1   ->   c0 c1 d0 d1   ->   b0 b1 b2 b3
//   a2 b2 c2 d2        a2 a3 b2 b3        c0 c1 c2 c3
//   a3 b3 c3 d3        c2 c3 d2 d3        d0 d1 d2 d3
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

/// Transposes the next `Rows` rows in each 16-byte block. `read` gives four at a time, and is
/// called no sooner than they are needed, since AVX2 has only 16 registers.
template <class Leaf, size_t Rows, class D, class Read>
HWY_INLINE void transpose_rows(D d, hn::Vec<D> (&v)[Rows], Read& read) {
  hn::Vec<D> halves[2][Rows / 2];
  if constexpr (Rows == 4) {
    read(v);
    for (size_t i = 0; i < Rows; ++i) halves[i / 2][i % 2] = v[i];
    for (auto& pair : halves) zip<Leaf>(d, pair[0], pair[1]);
  } else {
    transpose_rows<Leaf>(d, halves[0], read);
    transpose_rows<Leaf>(d, halves[1], read);
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < Rows / 2; ++i) {
    v[2 * i] = halves[0][i];
    v[2 * i + 1] = halves[1][i];
    zip<hwy::UnsignedFromSize<sizeof(Leaf) * Rows / 2>>(d, v[2 * i], v[2 * i + 1]);
  }
}

/// In a `Full` square every leaf has a column, and they are in order.
template <bool Gather, class Leaf, bool Full, class D>
HWY_INLINE void square_step(D d, const shuffle_mask& order, byte* records, ptrdiff_t stride,
                            byte* const* columns, size_t slots, ptrdiff_t offset) {
  constexpr size_t side = segment_bytes / sizeof(Leaf);
  row_walk rows(records, stride);
  hn::Vec<D> v[side];
  if constexpr (Gather) {
    row_walk later_rows(records + ptrdiff_t{side} * stride, stride);
    auto read = [&](hn::Vec<D>(&four)[4]) HWY_ATTR {
      const auto at = rows.take_four();
      if constexpr (hn::MaxLanes(D()) == segment_bytes) {
        for (size_t i = 0; i < 4; ++i) four[i] = load(d, at[i]);
      } else {
        const auto later = later_rows.take_four();
        for (size_t i = 0; i < 4; ++i) four[i] = load_halves(d, at[i], later[i]);
      }
      if constexpr (!Full) {
        for (auto& row : four) row = hn::TableLookupBytes(row, hn::LoadDup128(d, order.data()));
      }
    };
    transpose_rows<Leaf>(d, v, read);
#pragma GCC unroll 16
    for (size_t i = 0; i < side; ++i) {
      if (Full || i < slots) store(v[i], d, columns[i] + offset);
    }
  } else {
    auto read = [&](hn::Vec<D>(&four)[4]) HWY_ATTR {
      for (auto& column : four) column = load(d, *columns++ + offset);
    };
    transpose_rows<Leaf>(d, v, read);
    if constexpr (!Full) {
      // The mask drops the columns beyond the slots, which repeat the first.
      const auto mask = hn::LoadDup128(d, order.data());
#pragma GCC unroll 16
      for (auto& row : v) row = hn::TableLookupBytesOr0(row, mask);
    }
    store_rows(d, rows, v);
  }
}

template <bool Gather, class Leaf, bool Full, size_t Bytes>
HWY_NOINLINE HWY_FLATTEN void square_loop(const segment_shape& shape, const cursor* cursors,
                                          const block& part, memory_work& work) {
  const size_t run_bytes = part.length * sizeof(Leaf) >> shape.fold;
  constexpr size_t side = segment_bytes / sizeof(Leaf);
  const bytes_tag<Bytes> d;
  const size_t slots = Full ? side : shape.slots;
  const bool streams = work.streams;
  const auto last = static_cast<ptrdiff_t>(run_bytes - Bytes);
  const ptrdiff_t stride = shape.record_stride;
  const unsigned fold = shape.fold;
  busy_memory memory(work);
  const auto column = [&](size_t i) -> const cursor& { return cursors[i < slots ? 1 + i : 1]; };
  byte* records = part.start_of(cursors[0]);
  byte* columns[side];
  // The columns of one group move alike from run to run, and so share one addition.
  const ptrdiff_t run_step = column(0).run_step;
  ptrdiff_t differences = 0;
  ptrdiff_t moved = 0;
  for (size_t i = 0; i < side; ++i) {
    columns[i] = part.start_of(column(i));
    differences |= column(i).run_step ^ run_step;
  }
  for (size_t runs = part.runs;;) {
    // The last step ends with the run, and so may repeat some records of the one before.
    for (ptrdiff_t offset = 0;; offset = std::min<ptrdiff_t>(offset + Bytes, last)) {
      const ptrdiff_t record = (offset << fold) / ptrdiff_t{sizeof(Leaf)};
      square_step<Gather, Leaf, Full>(d, shape.mask, records + record * stride, stride << fold,
                                      columns, slots, moved + offset);
      if (streams) memory.take_turns<side * Bytes / line_bytes>();
      if (offset == last) break;
    }
    if (--runs == 0) return;
    records += cursors[0].run_step;
    moved += run_step;
    for (size_t i = 0; HWY_UNLIKELY(differences != 0) && i < side; ++i)
      columns[i] += column(i).run_step - run_step;
  }
}

template <bool Gather, class Leaf>
void transpose_squares(const segment_shape& shape, const cursor* cursors, const block& part,
                       memory_work& work) {
  constexpr size_t widest = hn::MaxLanes(bytes_tag<2 * segment_bytes>());
  if (part.length * sizeof(Leaf) >> shape.fold < widest)
    return square_loop<Gather, Leaf, false, segment_bytes>(shape, cursors, part, work);
  shape.slots * sizeof(Leaf) == segment_bytes && !shape.shuffles
      ? square_loop<Gather, Leaf, true, widest>(shape, cursors, part, work)
      : square_loop<Gather, Leaf, false, widest>(shape, cursors, part, work);
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
