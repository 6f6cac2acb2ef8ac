// A window of bytes alone, or of 2-byte leaves alone, is transposed as a square of 16 or 8 rows.
// Each round interleaves the first half of the rows with the second. With four rows:
//
//   a0 b0 c0 d0        a0 a2 b0 b2        a0 a1 a2 a3
//   a1 b1 c1 d1   ->   c0 c2 d0 d2   ->   b0 b1 b2 b3
//   a2 b2 c2 d2        a1 a3 b1 b3        c0 c1 c2 c3
//   a3 b3 c3 d3        c1 c3 d1 d3        d0 d1 d2 d3
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

/// Transposes the square in each 16-byte block.
template <class Leaf, size_t Side, class D>
HWY_INLINE void transpose_squares(D d, hn::Vec<D> (&v)[Side]) {
#pragma GCC unroll 4
  for (size_t round = 1; round < Side; round *= 2) {
    hn::Vec<D> next[Side];
#pragma GCC unroll 8
    for (size_t i = 0; i < Side / 2; ++i) {
      next[2 * i] = v[i];
      next[2 * i + 1] = v[i + Side / 2];
      zip<Leaf>(d, next[2 * i], next[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < Side; ++i) v[i] = next[i];
  }
}

template <bool Gather, class Leaf, class D>
HWY_INLINE void square_step(D d, hn::Vec<D> mask, row_walk& rows, byte* const* columns,
                            size_t slots, ptrdiff_t offset) {
  constexpr size_t side = window_bytes / sizeof(Leaf);
  hn::Vec<D> v[side];
  if constexpr (Gather) {
    load_rows(d, rows, v);
#pragma GCC unroll 16
    for (auto& row : v) row = hn::TableLookupBytes(row, mask);
    transpose_squares<Leaf>(d, v);
#pragma GCC unroll 16
    for (size_t i = 0; i < side; ++i) {
      if (i < slots) store(v[i], d, columns[i] + offset);
    }
  } else {
    // The mask drops the columns beyond the slots, which repeat the first.
#pragma GCC unroll 16
    for (size_t i = 0; i < side; ++i) v[i] = load(d, columns[i] + offset);
    transpose_squares<Leaf>(d, v);
#pragma GCC unroll 16
    for (auto& row : v) row = hn::TableLookupBytesOr0(row, mask);
    store_rows(d, rows, v);
  }
}

template <bool Gather, class Leaf, size_t Bytes = hn::MaxLanes(bytes_tag<2 * window_bytes>())>
HWY_NOINLINE HWY_FLATTEN void sweep_squares(const window_shape& shape, const cursor* cursors,
                                            const block& part, memory_work& work) {
  const size_t run_bytes = part.length * sizeof(Leaf) >> shape.fold;
  if constexpr (Bytes > window_bytes) {
    if (run_bytes < Bytes)
      return sweep_squares<Gather, Leaf, Bytes / 2>(shape, cursors, part, work);
  }
  const bytes_tag<Bytes> d;
  const auto mask = hn::LoadDup128(d, shape.mask.data());
  const size_t slots = shape.slots;
  const size_t lines = work.streams ? divide_up(slots * Bytes, line_bytes) : 0;
  const auto last = static_cast<ptrdiff_t>(run_bytes - Bytes);
  const ptrdiff_t stride = shape.record_stride;
  const unsigned fold = shape.fold;
  busy_memory memory(work);
  constexpr size_t side = window_bytes / sizeof(Leaf);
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
      row_walk rows(records + record * stride, stride << fold);
      square_step<Gather, Leaf>(d, mask, rows, columns, slots, moved + offset);
      for (size_t i = 0; i < lines; ++i) memory.take_line();
      if (offset == last) break;
    }
    if (--runs == 0) return;
    records += cursors[0].run_step;
    moved += run_step;
    for (size_t i = 0; HWY_UNLIKELY(differences != 0) && i < side; ++i)
      columns[i] += column(i).run_step - run_step;
  }
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
