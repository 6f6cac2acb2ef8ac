// Plain loops over convert_number(), which the compiler vectorises for each SIMD target. This file
// is built without fused multiply-add, since NumPy rounds `x * scale` before it adds.

#include "convert/cpu/change_kernels.hpp"

#include <bit>
#include <cstring>
#include <string_view>

#include "record/number_bits.hpp"

// SSSE3 adds nothing to the conversions that every x86-64 has.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convert/cpu/change_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {
namespace {

using std::byte;
using std::size_t;

template <class Number>
using same_size = hwy::UnsignedFromSize<sizeof(Number)>;

template <class Number>
HWY_INLINE Number number_at(const byte* array, size_t i) {
  same_size<Number> bits;
  std::memcpy(&bits, array + i * sizeof bits, sizeof bits);
  if constexpr (std::is_same_v<Number, bool>) {
    return bits != 0;
  } else {
    return std::bit_cast<Number>(bits);
  }
}

template <class Number>
HWY_INLINE void put_number(byte* array, size_t i, Number value) {
  if constexpr (narrow_float<Number>) {
    put_number(array, i, value.bits);
  } else if constexpr (std::is_same_v<Number, bool>) {
    put_number<std::uint8_t>(array, i, value ? 1 : 0);
  } else {
    std::memcpy(array + i * sizeof value, &value, sizeof value);
  }
}

/// Uses the processor's own instructions between f32 and f16. Returns how many numbers it did.
template <class To, class From>
HWY_INLINE size_t cast_halves([[maybe_unused]] const byte* from, [[maybe_unused]] byte* to,
                              [[maybe_unused]] size_t count) {
  size_t done = 0;
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  const hn::Repartition<std::uint8_t, decltype(floats)> float_bytes;
  const hn::Repartition<std::uint8_t, decltype(halves)> half_bytes;
  const auto* in = reinterpret_cast<const std::uint8_t*>(from);
  auto* out = reinterpret_cast<std::uint8_t*>(to);
  for (; done + hn::Lanes(floats) <= count; done += hn::Lanes(floats)) {
    if constexpr (std::is_same_v<To, f16>) {
      const auto wide = hn::BitCast(floats, hn::LoadU(float_bytes, in + 4 * done));
      hn::StoreU(hn::BitCast(half_bytes, hn::DemoteTo(halves, wide)), half_bytes, out + 2 * done);
    } else {
      const auto half = hn::BitCast(halves, hn::LoadU(half_bytes, in + 2 * done));
      hn::StoreU(hn::BitCast(float_bytes, hn::PromoteTo(floats, half)), float_bytes,
                 out + 4 * done);
    }
  }
#endif
  return done;
}

template <class To, class From>
bool cast(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
          const value_change& /*change*/) {
  constexpr bool has_half = std::is_same_v<To, f16> || std::is_same_v<From, f16>;
  size_t i = 0;
  if constexpr (has_half) i = cast_halves<To, From>(from, to, count);
  same_size<From> misfits = 0;
  for (; i < count; ++i) {
    const From value = number_at<From>(from, i);
    misfits |= static_cast<same_size<From>>(!number_fits<To>(value));
    put_number(to, i, convert_number<To>(value));
  }
  return misfits == 0;
}

bool cast_to_odd(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
                 const value_change& /*change*/) {
  for (size_t i = 0; i < count; ++i) put_number(to, i, round_to_odd(number_at<double>(from, i)));
  return true;
}

template <class From, scaling Way>
bool scale(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
           const value_change& change) {
  const auto factor = std::bit_cast<double>(change.scale);
  const auto offset = std::bit_cast<double>(change.offset);
  for (size_t i = 0; i < count; ++i) {
    const auto value = static_cast<double>(number_at<From>(from, i));
    put_number(to, i,
               Way == scaling::forwards ? value * factor + offset : (value - offset) / factor);
  }
  return true;
}

template <class Word>
struct word_loops {
  static bool take_bits(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
                        const value_change& change) {
    const unsigned first = change.first_bit % (8 * sizeof(Word));
    const auto mask = static_cast<Word>(low_bits(change.bit_count));
    for (size_t i = 0; i < count; ++i)
      put_number<Word>(to, i, static_cast<Word>(number_at<Word>(from, i) >> first) & mask);
    return true;
  }

  static bool place_bits(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
                         const value_change& change) {
    const unsigned first = change.first_bit % (8 * sizeof(Word));
    const auto most = static_cast<Word>(low_bits(change.bit_count));
    Word all = 0;
    for (size_t i = 0; i < count; ++i) {
      const Word value = number_at<Word>(from, i);
      all |= value;
      put_number<Word>(to, i, (value < most ? value : most) << first);
    }
    return all <= most;
  }

  static bool fill(const byte* /*from*/, byte* to, size_t count, const value_change& change) {
    const auto missing = static_cast<Word>(change.stored_missing());
    for (size_t i = 0; i < count; ++i) put_number(to, i, missing);
    return true;
  }

  static bool fill_nulls(const byte* HWY_RESTRICT from, byte* HWY_RESTRICT to, size_t count,
                         const value_change& change) {
    const auto missing = static_cast<Word>(change.stored_missing());
    for (size_t i = 0; i < count; ++i)
      put_number(to, i, blend(from[i] != byte{0}, missing, number_at<Word>(to, i)));
    return true;
  }
};

/// Types of 1 and 2 bytes only widen, and f16 only meets f32. That halves the number of loops.
template <class To, class From>
constexpr change_kernel cast_between() {
  constexpr bool is_direct =
      std::is_same_v<To, f16> ? std::is_same_v<From, float>
      : sizeof(From) >= 4     ? true
                              : std::is_same_v<To, float> ||
                                    (std::is_same_v<To, std::int32_t> && std::is_integral_v<From>);
  if constexpr (is_direct && !std::is_same_v<To, From>) {
    return cast<To, From>;
  } else {
    return nullptr;
  }
}

constexpr change_kernel_set make_kernels() {
  change_kernel_set made{};
  for (size_t from = 0; from < number_types; ++from) {
    for (size_t to = 0; to < number_types; ++to) {
      visit_number_type(static_cast<scalar>(from), [&]<class From>(std::type_identity<From>) {
        visit_number_type(static_cast<scalar>(to), [&]<class To>(std::type_identity<To>) {
          made.casts[from][to] = cast_between<To, From>();
        });
      });
    }
  }
  made.round_to_odd = cast_to_odd;
  made.scale[static_cast<size_t>(scalar::i32)] = scale<std::int32_t, scaling::forwards>;
  made.scale[static_cast<size_t>(scalar::f32)] = scale<float, scaling::forwards>;
  made.scale[static_cast<size_t>(scalar::f64)] = scale<double, scaling::forwards>;
  made.unscale = scale<double, scaling::backwards>;
  const auto add_words = [&]<class... Word>(Word... /*types*/) {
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
