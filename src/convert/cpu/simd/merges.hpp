// A vector of the destination is merged from the source's segments that hold its bytes. Each is
// loaded into every 16-byte block, so that one shuffle takes its bytes anywhere and zeroes the
// rest:
//
//   a0 b0 c0 d0   ->   a0 .. b0 .. | c0 .. d0 ..
//   a1 b1 c1 d1   ->   .. a1 .. b1 | .. c1 .. d1   ->   a0 a1 b0 b1 | c0 c1 d0 d1
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

// A segment supplies 16 bytes at most, so wider vectors would save few shuffles, and Intel's cores
// run 64-byte shuffles on one port instead of two.
inline constexpr size_t merged_bytes = hn::MaxLanes(bytes_tag<2 * segment_bytes>());

template <class D>
HWY_INLINE void store_runs(D d, const hn::Vec<D> (&v)[merged_runs], row_walk rows) {
  for (size_t first = 0; first < merged_runs; first += 4) {
    const auto at = rows.take_four();
    for (size_t i = 0; i < 4; ++i) store(v[first + i], d, at[i]);
  }
}

/// Merges one vector of the table in each of `merged_runs` runs, and returns the next vector's
/// part.
template <size_t Places, class D>
HWY_INLINE const merge_part* merge_step(D d, const merge_part* part, const std::uint8_t* masks,
                                        const cursor* cursors, ptrdiff_t first_run, ptrdiff_t run) {
  const auto rows_of = [&](const merge_part& at) HWY_ATTR {
    const cursor& group = cursors[at.operand];
    return row_walk(group.data + first_run * group.advance + run * group.run_step + at.offset,
                    group.run_step);
  };
  const merge_part* places = std::exchange(part, part + Places);
  hn::Vec<D> v[merged_runs];
  for (auto& sum : v) sum = hn::Zero(d);
  for (const merge_part* end = part + places->segments; part != end; ++part) {
    const auto mask = hn::LoadU(d, masks + part->mask);
    row_walk rows = rows_of(*part);
    for (size_t first = 0; first < merged_runs; first += 4) {
      const auto at = rows.take_four();
      for (size_t i = 0; i < 4; ++i) {
        const auto segment = hn::LoadDup128(d, reinterpret_cast<const std::uint8_t*>(at[i]));
        v[first + i] = hn::Or(v[first + i], hn::TableLookupBytesOr0(segment, mask));
      }
    }
  }
  if constexpr (Places == 1) {
    store_runs(d, v, rows_of(places[0]));
  } else {
    const hn::Half<D> half;
    hn::Vec<decltype(half)> blocks[merged_runs];
    for (size_t i = 0; i < merged_runs; ++i) blocks[i] = hn::LowerHalf(half, v[i]);
    store_runs(half, blocks, rows_of(places[0]));
    for (size_t i = 0; i < merged_runs; ++i) blocks[i] = hn::UpperHalf(half, v[i]);
    store_runs(half, blocks, rows_of(places[1]));
  }
  return part;
}

template <class Memory, size_t Places>
HWY_NOINLINE HWY_FLATTEN void merge_with(const merge_table& table, const cursor* cursors,
                                         const block& part, memory_work& work) {
  const bytes_tag<merged_bytes> d;
  Memory memory(work);
  const std::uint8_t* masks = table.masks.data();
  const merge_part* end = table.parts.data() + table.parts.size();
  const ptrdiff_t first_run = part.first_run;
  const auto last = static_cast<ptrdiff_t>(part.runs - merged_runs);
  // The last step ends with the block, and so may repeat some runs of the one before.
  for (ptrdiff_t run = 0;; run = std::min<ptrdiff_t>(run + merged_runs, last)) {
    for (const merge_part* next = table.parts.data(); next != end;) {
      next = merge_step<Places>(d, next, masks, cursors, first_run, run);
      memory.template take_turns<merged_runs * merged_bytes / line_bytes>();
    }
    if (run == last) return;
  }
}

inline void merge(const merge_table& table, const cursor* cursors, const block& part,
                  memory_work& work) {
  constexpr size_t blocks = merged_bytes / segment_bytes;
  constexpr std::array streamed = {merge_with<busy_memory, 1>, merge_with<busy_memory, blocks>};
  constexpr std::array cached = {merge_with<cached_memory, 1>, merge_with<cached_memory, blocks>};
  (work.streams ? streamed : cached)[table.by_blocks](table, cursors, part, work);
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
