// Takes a column of scratch words apart into its small leaves, or puts it together. A shuffle in
// each block and a permutation across the blocks give a 2-byte leaf half of the vector, and a byte
// a quarter:
//
//   h0 a0 b0  h1 a1 b1  h2 a2 b2  h3 a3 b3   <->   h0 h1 h2 h3  a0 a1 a2 a3  b0 b1 b2 b3
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

/// Brings together what the two blocks hold of each leaf, or parts it again.
template <bool Gather, int Pairs, class D>
HWY_INLINE hn::Vec<D> permute_blocks(D d, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) > segment_bytes) {
    static constexpr std::int32_t together[3][8] = {
        {0, 4, 1, 5, 2, 6, 3, 7}, {0, 1, 4, 5, 2, 6, 3, 7}, {0, 1, 4, 5, 2, 3, 6, 7}};
    static constexpr std::int32_t apart[3][8] = {
        {0, 2, 4, 6, 1, 3, 5, 7}, {0, 1, 4, 6, 2, 3, 5, 7}, {0, 1, 4, 5, 2, 3, 6, 7}};
    const hn::Repartition<std::uint32_t, D> words;
    const auto indices = hn::SetTableIndices(words, (Gather ? together : apart)[Pairs]);
    v = hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(words, v), indices));
  }
  return v;
}

/// The word holds `Pairs` leaves of 2 bytes, then `Singles` of 1.
template <bool Gather, int Pairs, int Singles, class D>
HWY_INLINE void word_step(D d, hn::Vec<D> mask, byte* words, byte* const (&columns)[segment_words],
                          ptrdiff_t record) {
  using half = hn::Half<D>;
  using quarter = hn::Half<half>;
  hn::Vec<half> halves[2] = {hn::Zero(half()), hn::Zero(half())};
  if constexpr (Gather) {
    const auto sorted =
        permute_blocks<true, Pairs>(d, hn::TableLookupBytes(load(d, words + 4 * record), mask));
    halves[0] = hn::LowerHalf(half(), sorted);
    halves[1] = hn::UpperHalf(half(), sorted);
  }
#pragma GCC unroll 2
  for (int i = 0; i < 2; ++i) {
    const int slot = 2 * i - Pairs;
    const int singles = Pairs + Singles - slot;
    if (i < Pairs) {
      if (Gather) store(halves[i], half(), columns[i] + 2 * record);
      if (!Gather) halves[i] = load(half(), columns[i] + 2 * record);
    } else if (Gather) {
      if (singles > 0)
        store(hn::LowerHalf(quarter(), halves[i]), quarter(), columns[slot] + record);
      if (singles > 1)
        store(hn::UpperHalf(quarter(), halves[i]), quarter(), columns[slot + 1] + record);
    } else if (singles > 0) {
      const auto lower = load(quarter(), columns[slot] + record);
      halves[i] = hn::Combine(
          half(), singles > 1 ? load(quarter(), columns[slot + 1] + record) : lower, lower);
    }
  }
  if constexpr (!Gather) {
    const auto sorted = permute_blocks<false, Pairs>(d, hn::Combine(d, halves[1], halves[0]));
    store(hn::TableLookupBytesOr0(sorted, mask), d, words + 4 * record);
  }
}

template <bool Gather, int Pairs, int Singles,
          size_t Bytes = hn::MaxLanes(bytes_tag<2 * segment_bytes>())>
HWY_NOINLINE HWY_FLATTEN void word_loop(const segment_shape& shape, const cursor* cursors,
                                        const block& part, [[maybe_unused]] memory_work& work) {
  constexpr ptrdiff_t together = Bytes / 4;
  const auto last = static_cast<ptrdiff_t>(part.length) - together;
  if constexpr (Bytes > segment_bytes) {
    if (last < 0) return word_loop<Gather, Pairs, Singles, Bytes / 2>(shape, cursors, part, work);
  }
  const bytes_tag<Bytes> d;
  const auto mask = hn::LoadDup128(d, shape.mask.data());
  byte* words = part.start_of(cursors[0]);
  byte* columns[segment_words] = {};
  for (int slot = 0; slot < Pairs + Singles; ++slot)
    columns[slot] = part.start_of(cursors[1 + slot]);
  for (size_t runs = part.runs;;) {
    // The last step ends with the run, and so may repeat some records of the one before.
    for (ptrdiff_t record = 0; HWY_UNLIKELY(record < last); record += together)
      word_step<Gather, Pairs, Singles>(d, mask, words, columns, record);
    word_step<Gather, Pairs, Singles>(d, mask, words, columns, last);
    if (--runs == 0) return;
    words += cursors[0].run_step;
    for (int slot = 0; slot < Pairs + Singles; ++slot) columns[slot] += cursors[1 + slot].run_step;
  }
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
