// Records of exactly three 4-byte words, such as x, y and z. Three vectors hold a whole number of
// them, so they are loaded and stored contiguously, where 16-byte segments would overlap.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

inline constexpr int triple_words = 3;
inline constexpr int line_words = line_bytes / 4;

/// For 64-byte vectors. Across three vectors of records, the values of one slot all lie at
/// different lane positions, so two blends and one permutation collect them. A scatter does the
/// reverse.
struct triple_tables {
  std::int32_t order[triple_words][line_words] = {};
  std::uint8_t lanes[triple_words][triple_words][8] = {};  ///< Mask bits, by output and input.

  constexpr explicit triple_tables(bool gather) {
    for (int word = 0; word < triple_words * line_words; ++word) {
      const int slot = word % triple_words;
      const int record = word / triple_words;
      const int vector = word / line_words;
      const int lane = word % line_words;
      order[slot][gather ? record : lane] = gather ? lane : record;
      (gather ? lanes[slot][vector] : lanes[vector][slot])[lane / 8] |=
          static_cast<std::uint8_t>(1 << lane % 8);
    }
  }
};

template <bool Gather>
struct triple {
  using for_short_runs = triple;

  static constexpr int slots = triple_words;
  static constexpr size_t widest = line_bytes;

  template <class D>
  static HWY_INLINE void step(D d, hn::Vec<D> /*mask*/, row_walk& rows,
                              byte* const (&columns)[segment_words], ptrdiff_t word_offset) {
    const hn::Repartition<std::uint32_t, D> words;
    constexpr size_t width = hn::MaxLanes(D());
    byte* records = rows.take(slots * width);
    hn::Vec<decltype(words)> v[slots];
    if constexpr (width == line_bytes) {
      static constexpr triple_tables tables(Gather);
      const auto permute = [&](auto value, int slot) HWY_ATTR {
        return hn::TableLookupLanes(value, hn::SetTableIndices(words, tables.order[slot]));
      };
      for (int i = 0; i < slots; ++i) {
        v[i] = hn::BitCast(words, load(d, Gather ? records + i * width : columns[i] + word_offset));
        if (!Gather) v[i] = permute(v[i], i);
      }
      for (int i = 0; i < slots; ++i) {
        auto out = hn::IfThenElse(hn::LoadMaskBits(words, tables.lanes[i][1]), v[1], v[0]);
        out = hn::IfThenElse(hn::LoadMaskBits(words, tables.lanes[i][2]), v[2], out);
        store(hn::BitCast(d, Gather ? permute(out, i) : out), d,
              Gather ? columns[i] + word_offset : records + i * width);
      }
    } else if constexpr (Gather) {
      hn::LoadInterleaved3(words, reinterpret_cast<std::uint32_t*>(records), v[0], v[1], v[2]);
      for (int i = 0; i < slots; ++i) store(hn::BitCast(d, v[i]), d, columns[i] + word_offset);
    } else {
      for (int i = 0; i < slots; ++i) v[i] = hn::BitCast(words, load(d, columns[i] + word_offset));
      hn::StoreInterleaved3(v[0], v[1], v[2], words, reinterpret_cast<std::uint32_t*>(records));
    }
  }
};

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
