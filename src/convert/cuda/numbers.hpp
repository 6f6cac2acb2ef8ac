#pragma once

// Changes the numbers that a lane holds in its registers. The steps are known only at run time, so
// each is one branch that the warp takes together, followed by a loop over all of the numbers:
//
//   reverse -> widen to a float, a signed or an unsigned word -> scale -> convert -> clamp ->
//   reverse

#include <type_traits>

#include "convert/cuda/thread.hpp"
#include "interlane/record/numbers.hpp"

namespace interlane::detail::cuda {

/// The numbers of a job's moves. `Word` is u32 or u64: see word_bytes(). Above a
/// number's own bytes a word holds zeros when it is loaded, and anything when it is stored.
template <class Word, u32 Records, u32 Moves = moves_at_once>
struct lane_numbers {
  Word at[Moves][Records];

  /// Calls `visit(move, record)`.
  template <class Visit>
  INTERLANE_KERNEL_PART static void for_each(const Visit& visit) {
    INTERLANE_UNROLL
    for (u32 i = 0; i < Moves * Records; ++i) visit(i / Records, i % Records);
  }

  template <class Change>
  INTERLANE_KERNEL_PART void replace(const Change& change) {
    for_each([&](u32 move, u32 i) { at[move][i] = change(at[move][i]); });
  }
};

template <class Word, class Number>
INTERLANE_KERNEL_PART Word word_of(Number value) {
  if constexpr (narrow_float<Number>) {
    return value.bits;
  } else if constexpr (std::is_floating_point_v<Number>) {
    return static_cast<Word>(__builtin_bit_cast(unsigned_of<sizeof value>, value));
  } else {
    return static_cast<Word>(value);
  }
}

INTERLANE_KERNEL_PART u32 reversed(u32 word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

INTERLANE_KERNEL_PART u64 reversed(u64 word) {
  return u64{reversed(static_cast<u32>(word))} << 32 | reversed(static_cast<u32>(word >> 32));
}

/// The signed number in the lowest `bits`.
INTERLANE_KERNEL_PART std::int32_t sign_extended(u32 word, u32 bits) {
#ifdef __CUDA_ARCH__
  std::int32_t value = 0;
  asm("szext.clamp.s32 %0, %1, %2;" : "=r"(value) : "r"(word), "r"(bits));
  return value;
#else
  return static_cast<std::int32_t>(word << (32 - bits)) >> (32 - bits);
#endif
}

/// With each operation rounded, where the compiler would fuse them.
INTERLANE_KERNEL_PART double scaled(double value, const move_operands& by) {
  const auto scale = __builtin_bit_cast(double, by.scale);
  const auto offset = __builtin_bit_cast(double, by.offset);
#ifdef __CUDA_ARCH__
  return __dadd_rn(__dmul_rn(value, scale), offset);
#else
  const volatile double product = value * scale;
  return product + offset;
#endif
}

INTERLANE_KERNEL_PART double unscaled(double value, const move_operands& by) {
  return (value - __builtin_bit_cast(double, by.offset)) / __builtin_bit_cast(double, by.scale);
}

template <class Word, u32 Records>
class number_changer {
 public:
  using numbers = lane_numbers<Word, Records>;

  INTERLANE_KERNEL_PART number_changer(const changing_batch& batch, number_steps steps)
      : batch_(batch), steps_(steps) {}

  /// Returns whether all of them fit. `operands` has an item for each move, if they are scaled.
  INTERLANE_KERNEL_PART bool change(numbers& held, const move_operands* operands) {
    if (steps_.has(step::reverses_source | step::widens)) widen(held);
    if (steps_.has(step::scales | step::unscales)) {
      scale(held, operands);
    } else if (steps_.has(step::converts)) {
      with_wide_numbers(held, [&](const auto& number_at) { convert(held, number_at); });
    }
    if (!steps_.has(step::clamps | step::reverses_result)) return all_fit_;
    if (steps_.has(step::clamps)) clamp(held);
    if (steps_.has(step::reverses_result)) reverse(held, steps_.to_size());
    return all_fit_;
  }

 private:
  using step = number_steps::step;
  using signed_word = std::make_signed_t<Word>;
  using real = std::conditional_t<sizeof(Word) == 4, float, double>;

  INTERLANE_KERNEL_PART static void reverse(numbers& held, u32 size) {
    const u32 shift = 8 * (u32{sizeof(Word)} - size);
    held.replace([&](Word word) { return reversed(word) >> shift; });
  }

  template <class From>
  INTERLANE_KERNEL_PART static void widen_float(numbers& held) {
    held.replace([](Word word) {
      const auto bits = static_cast<unsigned_of<sizeof(From)>>(word);
      return word_of<Word>(convert_number<real>(__builtin_bit_cast(From, bits)));
    });
  }

  INTERLANE_KERNEL_PART void widen(numbers& held) const {
    if (steps_.has(step::reverses_source)) reverse(held, steps_.from_size());
    if (steps_.has(step::from_f16)) return widen_float<f16>(held);
    if (steps_.has(step::from_bf16)) return widen_float<bf16>(held);
    if (sizeof(Word) == 8 && steps_.has(step::from_f32)) return widen_float<float>(held);
    if (steps_.has(step::from_bool)) return held.replace([](Word word) { return Word{word != 0}; });
    if (!steps_.has(step::widens)) return;
    if (steps_.has(step::from_unsigned_bits)) {
      const u32 up = batch_.bits_above;
      const u32 down = up + batch_.bits_below;
      return held.replace([&](Word word) { return word << up >> down; });
    }
    const u32 bits = 8 * steps_.from_size();
    held.replace([&](Word word) {
      return static_cast<Word>(signed_word{sign_extended(static_cast<u32>(word), bits)});
    });
  }

  /// Calls `use` with a function that gives each widened number in its own type.
  template <class Numbers, class Use>
  INTERLANE_KERNEL_PART void with_wide_numbers(const Numbers& held, const Use& use) const {
    if (steps_.has(step::is_signed_word)) {
      use([&](u32 move, u32 i) { return static_cast<signed_word>(held.at[move][i]); });
    } else if (steps_.has(step::is_unsigned_word)) {
      use([&](u32 move, u32 i) { return held.at[move][i]; });
    } else {
      use([&](u32 move, u32 i) { return __builtin_bit_cast(real, held.at[move][i]); });
    }
  }

  /// Eight at a time, since each f64 takes two registers.
  INTERLANE_KERNEL_PART void scale(numbers& held, const move_operands* operands) {
    constexpr u32 moves = Records <= 2 ? moves_at_once : moves_at_once / 2;
    INTERLANE_UNROLL
    for (u32 first = 0; first < moves_at_once; first += moves) {
      lane_numbers<Word, Records, moves> some;
      some.for_each([&](u32 move, u32 i) { some.at[move][i] = held.at[first + move][i]; });
      scale_some(some, operands + first);
      some.for_each([&](u32 move, u32 i) { held.at[first + move][i] = some.at[move][i]; });
    }
  }

  template <class Numbers>
  INTERLANE_KERNEL_PART void scale_some(Numbers& held, const move_operands* operands) {
    double wide[sizeof held.at / sizeof held.at[0]][Records];
    with_wide_numbers(held, [&](const auto& number_at) {
      held.for_each(
          [&](u32 move, u32 i) { wide[move][i] = static_cast<double>(number_at(move, i)); });
    });
    if (sizeof(Word) == 4 || steps_.has(step::scales)) {
      held.for_each(
          [&](u32 move, u32 i) { wide[move][i] = scaled(wide[move][i], operands[move]); });
    } else {
      held.for_each(
          [&](u32 move, u32 i) { wide[move][i] = unscaled(wide[move][i], operands[move]); });
    }
    convert(held, [&](u32 move, u32 i) { return wide[move][i]; });
  }

  template <class To, class Numbers, class NumberAt>
  INTERLANE_KERNEL_PART void convert_to(Numbers& held, const NumberAt& number_at) {
    if (steps_.has(step::checks))
      held.for_each([&](u32 move, u32 i) { all_fit_ &= number_fits<To>(number_at(move, i)); });
    held.for_each([&](u32 move, u32 i) {
      held.at[move][i] = word_of<Word>(convert_number<To>(number_at(move, i)));
    });
  }

  template <class Numbers, class NumberAt>
  INTERLANE_KERNEL_PART void convert(Numbers& held, const NumberAt& number_at) {
    if (steps_.has(step::to_f16)) return convert_to<f16>(held, number_at);
    if (steps_.has(step::to_f32)) return convert_to<float>(held, number_at);
    if (sizeof(Word) == 8 && steps_.has(step::to_f64)) return convert_to<real>(held, number_at);
    if (steps_.has(step::to_signed_word)) return convert_to<signed_word>(held, number_at);
    if (steps_.has(step::to_bf16)) return convert_to<bf16>(held, number_at);
    if (steps_.has(step::to_unsigned_word)) return convert_to<Word>(held, number_at);
    convert_to<bool>(held, number_at);
  }

  /// From a signed word to a narrower integer, or to some bits of one.
  INTERLANE_KERNEL_PART void clamp(numbers& held) {
    const auto least = static_cast<signed_word>(batch_.least);
    const auto greatest = static_cast<signed_word>(batch_.greatest);
    const u32 shift = batch_.first_bit_put;
    const auto nearest = [&](Word word) {
      const auto value = static_cast<signed_word>(word);
      const signed_word low = value < least ? least : value;
      return static_cast<Word>(low > greatest ? greatest : low);
    };
    if (shift == 0 && !steps_.has(step::checks)) return held.replace(nearest);
    held.replace([&](Word word) {
      all_fit_ &= nearest(word) == word;
      return nearest(word) << shift;
    });
  }

  const changing_batch& batch_;
  const number_steps steps_;
  bool all_fit_ = true;
};

}  // namespace interlane::detail::cuda
