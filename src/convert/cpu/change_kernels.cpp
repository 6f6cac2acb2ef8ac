// Builds the loops that change values for each SIMD target. This file is compiled without fused
// multiply-add, since NumPy rounds `x * scale` before it adds.

#include "convert/cpu/change_kernels.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <string_view>

#include "record/number_bits.hpp"

// SSSE3 adds nothing to the conversions that every x86-64 has.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/cpu/change_kernels.cpp"
#include <hwy/foreach_target.h>

// The order matters: each of these builds on those before it.
// clang-format off
#include <hwy/highway.h>

#include "convert/cpu/simd/number_loops.hpp"
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#include "convert/cpu/simd/number_vectors.hpp"
#endif
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {
namespace {

template <class To, class From>
constexpr void add_pair(change_kernel_set& made, size_t from, size_t to) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  if constexpr (std::is_floating_point_v<To> || narrow_float<To>) {
    made.scale.all[from][to] = scale_vectors<To, From>;
  }
  if constexpr (sizeof(From) == 1 && (std::is_same_v<To, float> || narrow_float<To>))
    made.scale_in_float_pairs.all[from][to] = scale_float_pairs<To, From>;
  if constexpr (digits_of<From> <= digits_of<float> && !std::is_same_v<To, bool> &&
                digits_of<To> <= digits_of<i32>)
    made.scale_in_floats.all[from][to] = scale_floats<To, From>;
  constexpr bool has_vectors = is_cast_in_vectors<To, From>();
  if constexpr (has_vectors && !std::is_same_v<To, From>)
    made.cast.all[from][to] = cast_vectors<To, From>;
#else
  constexpr bool has_vectors = false;
#endif
  // Types of 1 and 2 bytes only widen, except among integers, which halves the number of loops.
  // Wide integers narrow by way of a third type too, where that cannot round twice.
  constexpr bool is_narrowed = sizeof(To) <= 2 && !std::is_same_v<To, bool>;
  constexpr bool has_loop =
      sizeof(From) < 4 ? std::is_same_v<To, float> || (short_integer<To> && short_integer<From>) ||
                             (std::is_same_v<To, std::int32_t> && std::is_integral_v<From>)
                       : !is_narrowed || std::is_same_v<To, bf16> || !wide_integer<From>;
  if constexpr (has_loop && !has_vectors && !std::is_same_v<To, From>) {
    if constexpr (integer<To> && integer<From>) {
      made.cast.all[from][to] = cast_integers<To, From>;
    } else {
      made.cast.all[from][to] = cast_plainly<To, From>;
    }
  }
}

constexpr change_kernel_set make_kernels() {
  change_kernel_set made{};
  constexpr auto doubles = static_cast<size_t>(scalar::f64);
  made.scale.all[doubles][doubles] = scale_plainly<scaling::forwards>;
  made.unscale = scale_plainly<scaling::backwards>;
  for (size_t from = 0; from < number_types; ++from) {
    for (size_t to = 0; to < number_types; ++to) {
      visit_number_type(static_cast<scalar>(from), [&]<class From>(std::type_identity<From>) {
        visit_number_type(static_cast<scalar>(to), [&]<class To>(std::type_identity<To>) {
          add_pair<To, From>(made, from, to);
        });
      });
    }
  }
  const auto add_words = [&]<class... Word>(Word... /*types*/) {
    made.copy = {word_loops<Word>::copy...};
    made.reverse = {reverse_packets<sizeof(Word)>..., reverse_packets<segment_bytes>};
    made.take_bits = {word_loops<Word>::take_bits...};
    made.place_bits = {word_loops<Word>::place_bits...};
    made.fill = {word_loops<Word>::fill...};
    made.fill_nulls = {word_loops<Word>::fill_nulls...};
  };
  add_words(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
  return made;
}

constexpr change_kernel_set target_changes = make_kernels();

}  // namespace
}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace interlane::detail::cpu {

const change_kernel_set& change_kernels_beside([[maybe_unused]] const kernel_set& kernels) {
#if HWY_TARGETS & HWY_AVX3
  if (kernels.name == std::string_view("avx512")) return N_AVX3::target_changes;
#endif
#if HWY_TARGETS & HWY_AVX2
  if (kernels.name == std::string_view("avx2")) return N_AVX2::target_changes;
#endif
  return HWY_STATIC_DISPATCH(target_changes);
}

}  // namespace interlane::detail::cpu
#endif
