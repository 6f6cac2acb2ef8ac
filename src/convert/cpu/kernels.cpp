// Builds the kernels in simd/ for each SIMD target, and chooses among the targets.

#include "convert/cpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

#include "interlane/base/arithmetic.hpp"

// The kernels need vectors of a size known at compile time, and gain nothing from other variants.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

// The order matters: each of these builds on those before it.
// clang-format off
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "convert/cpu/simd/memory.hpp"
#include "convert/cpu/simd/copies.hpp"
#include "convert/cpu/simd/changes.hpp"
#if HWY_TARGET != HWY_SCALAR
#include "convert/cpu/simd/segments.hpp"
#include "convert/cpu/simd/triples.hpp"
#include "convert/cpu/simd/squares.hpp"
#include "convert/cpu/simd/words.hpp"
#include "convert/cpu/simd/merges.hpp"
#endif
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

/// Takes a step of `Kind` for each vector of records in a block.
template <class Kind, class Memory, size_t Bytes>
HWY_NOINLINE HWY_FLATTEN void segment_loop(const segment_shape& shape, const cursor* cursors,
                                           const block& part, memory_work& work) {
  const bytes_tag<Bytes> d;
  constexpr ptrdiff_t width = Bytes;
  Memory memory(work);
  const auto mask = hn::LoadDup128(d, shape.mask.data());
  const auto whole = static_cast<ptrdiff_t>((part.length * 4 >> shape.fold) / Bytes * Bytes);
  const bool has_rest = part.length * 4 % (Bytes << shape.fold) != 0;
  row_walk rows(part.start_of(cursors[0]), shape.record_stride << shape.fold);
  byte* columns[segment_words] = {};
  for (int slot = 0; slot < Kind::slots; ++slot) columns[slot] = part.start_of(cursors[1 + slot]);

  for (size_t runs = part.runs;;) {
    ptrdiff_t offset = 0;
    do {
      Kind::step(d, mask, rows, columns, offset);
      memory.template take_turns<Bytes / segment_bytes>();
    } while (HWY_LIKELY((offset += width) != whole));
    if (HWY_UNLIKELY(has_rest)) {
      // The last step ends with the run, and so repeats some records of the one before.
      const auto last = static_cast<ptrdiff_t>(part.length * 4 >> shape.fold) - width;
      rows.skip((last - offset) * (1 << shape.fold) / 4 * shape.record_stride);
      Kind::step(d, mask, rows, columns, last);
    }
    if (--runs == 0) return;
    for (int slot = 0; slot < Kind::slots; ++slot) columns[slot] += cursors[1 + slot].run_step;
  }
}

/// Chooses the widest vectors that a run fills.
template <class Kind, size_t Bytes = hn::MaxLanes(bytes_tag<Kind::widest>())>
void transpose(const segment_shape& shape, const cursor* cursors, const block& part,
               memory_work& work) {
  if constexpr (Bytes > segment_bytes) {
    if (part.length * 4 < Bytes << shape.fold)
      return transpose<typename Kind::for_short_runs, Bytes / 2>(shape, cursors, part, work);
  }
  work.streams ? segment_loop<Kind, busy_memory, Bytes>(shape, cursors, part, work)
               : segment_loop<Kind, cached_memory, Bytes>(shape, cursors, part, work);
}

template <bool Gather, int Wide, int Narrow>
void transpose_segment(const segment_shape& shape, const cursor* cursors, const block& part,
                       memory_work& work) {
  shape.shuffles ? transpose<segment<Gather, Wide, Narrow, true>>(shape, cursors, part, work)
                 : transpose<segment<Gather, Wide, Narrow, false>>(shape, cursors, part, work);
}

template <bool Gather>
constexpr segment_kernels all_segments = {{
    {nullptr, transpose_segment<Gather, 0, 1>, transpose_segment<Gather, 0, 2>,
     transpose_segment<Gather, 0, 3>, transpose_segment<Gather, 0, 4>},
    {transpose_segment<Gather, 1, 0>, transpose_segment<Gather, 1, 1>,
     transpose_segment<Gather, 1, 2>},
    {transpose_segment<Gather, 2, 0>},
}};

template <bool Gather>
constexpr segment_kernels all_words = {{
    {nullptr, word_loop<Gather, 0, 1>, word_loop<Gather, 0, 2>, word_loop<Gather, 0, 3>,
     word_loop<Gather, 0, 4>},
    {word_loop<Gather, 1, 0>, word_loop<Gather, 1, 1>, word_loop<Gather, 1, 2>},
    {word_loop<Gather, 2, 0>},
}};

template <bool Gather>
constexpr transpositions all_transpositions = {
    all_segments<Gather>,
    all_words<Gather>,
    transpose<triple<Gather>>,
    {transpose_squares<Gather, std::uint8_t>, transpose_squares<Gather, std::uint16_t>}};

#else

template <bool Gather>
constexpr transpositions all_transpositions = {};

constexpr size_t merged_bytes = 0;
constexpr auto merge = nullptr;

#endif

constexpr const char* target_name = HWY_TARGET == HWY_AVX3    ? "avx512"
                                    : HWY_TARGET == HWY_AVX2  ? "avx2"
                                    : HWY_TARGET == HWY_SSSE3 ? "ssse3"
                                    : HWY_TARGET == HWY_NEON  ? "neon"
                                                              : "scalar";

const kernel_set* target_kernels() {
  static constexpr kernel_set kernels{target_name,
                                      HWY_TARGET != HWY_SCALAR,
                                      merged_bytes,
                                      all_transpositions<true>,
                                      all_transpositions<false>,
                                      merge,
                                      copy,
                                      reverse,
                                      advance,
                                      drain,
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
