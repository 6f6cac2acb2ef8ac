// Builds the kernels in simd/ for each SIMD target, and chooses among the targets.

#include "ragged/cpu/kernels.hpp"

#include <algorithm>
#include <cstring>

// The kernels need vectors of a size known at compile time, and gain nothing from other variants.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ragged/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

// These come after the line above, which includes this file again for each target.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "ragged/cpu/simd/interleave.hpp"
#include "ragged/cpu/simd/lengths.hpp"

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::packing::HWY_NAMESPACE {
namespace {

const pack_kernels* target_kernels() {
  static constexpr pack_kernels kernels{lengths_from, tally,      add_words,
                                        range_of,     interleave, finish_streaming};
  return &kernels;
}

}  // namespace
}  // namespace interlane::detail::packing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace interlane::detail {
namespace packing {
namespace {

HWY_EXPORT(target_kernels);  // NOLINT(readability-identifier-naming)

const pack_kernels& dispatch() { return *HWY_DYNAMIC_DISPATCH(target_kernels)(); }

}  // namespace
}  // namespace packing

const pack_kernels& active_pack_kernels() { return packing::dispatch(); }

void with_each_simd_target(function_ref<void()> test) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace interlane::detail
#endif
