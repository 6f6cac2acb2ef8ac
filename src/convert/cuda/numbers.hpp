#pragma once

// Changes the numbers that a lane holds in its registers. The steps are known only at run time, so
// each is one branch that the warp takes together, followed by a loop over all of the numbers:
//
//   reverse -> widen to a float, a signed or an unsigned word -> scale -> convert -> clamp ->
//   reverse

#include <bit>

#include "convert/cuda/thread.hpp"
#include "interlane/record/numbers.hpp"

namespace interlane::detail::cuda {

/// The numbers of up to `moves_at_once` moves. `Word` is u64 if either type has 8 bytes, or else
/// u32. Above a number's own bytes a word holds zeros when it is loaded, and anything when it is
/// stored.
template <class Word, u32 Moves = moves_at_once, u32 Records = quad_bytes / sizeof(Word)>
struct lane_numbers {
  static constexpr u32 records = Records;

  Word at[Moves][Records];
  u32 moves;

  template <class Visit>
  INTERLANE_KERNEL_PART void for_each_move(const Visit& visit) const {
    INTERLANE_UNROLL
    for (u32 move = 0; move < Moves; ++move) {
      if (move > 0 && move >= moves) break;
      visit(move);
    }
  }

  /// Calls `visit(move, record)`.
  template <class Visit>
  INTERLANE_KERNEL_PART void for_each(const Visit& visit) const {
    for_each_move([&](u32 move) {
      INTERLANE_UNROLL
      for (u32 i = 0; i < Records; ++i) visit(move, i);
    });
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

template <class Word>
class number_changer {
 public:
  using numbers = lane_numbers<Word>;

  INTERLANE_KERNEL_PART explicit number_changer(const changing_batch& batch)
      : batch_(batch), steps_(batch.steps) {}

  INTERLANE_KERNEL_PART const number_steps& steps() const { return steps_; }
  INTERLANE_KERNEL_PART bool all_fit() const { return all_fit_; }

  /// `operands` has an item for each move, if the numbers are scaled.
  INTERLANE_KERNEL_PART void change(numbers& held, const move_operands* operands) {
    if (steps_.reverses_source) reverse(held, steps_.from_size);
    widen(held);
    if (steps_.scaling != scaling::none) {
      scale(held, operands);
    } else if (steps_.result != number_kind::same) {
      with_wide_numbers(held, [&](const auto& number_at) { convert(held, number_at); });
    }
    if (steps_.clamps) clamp(held);
    if (steps_.reverses_result) reverse(held, steps_.to_size);
  }

 private:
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
    const number_kind kind = steps_.source;
    if (kind == number_kind::same) return;
    if (kind == number_kind::f16) return widen_float<f16>(held);
    if (kind == number_kind::bf16) return widen_float<bf16>(held);
    if (kind == number_kind::f32) return widen_float<float>(held);
    if (kind == number_kind::boolean)
      return held.replace([](Word word) { return Word{word != 0}; });
    const u32 up = batch_.bits_above;
    const u32 down = up + batch_.bits_below;
    if (kind == number_kind::unsigned_word)
      return held.replace([&](Word word) { return word << up >> down; });
    held.replace(
        [&](Word word) { return static_cast<Word>(static_cast<signed_word>(word << up) >> down); });
  }

  /// Calls `use` with a function that gives each widened number in its own type.
  template <class Use>
  INTERLANE_KERNEL_PART void with_wide_numbers(const numbers& held, const Use& use) const {
    if (steps_.wide == number_kind::signed_word) {
      use([&](u32 move, u32 i) { return static_cast<signed_word>(held.at[move][i]); });
    } else if (steps_.wide == number_kind::unsigned_word) {
      use([&](u32 move, u32 i) { return held.at[move][i]; });
    } else {
      use([&](u32 move, u32 i) { return __builtin_bit_cast(real, held.at[move][i]); });
    }
  }

  INTERLANE_KERNEL_PART void scale(numbers& held, const move_operands* operands) {
    double wide[moves_at_once][numbers::records] = {};
    with_wide_numbers(held, [&](const auto& number_at) {
      held.for_each(
          [&](u32 move, u32 i) { wide[move][i] = static_cast<double>(number_at(move, i)); });
    });
    if (steps_.scaling == scaling::forwards) {
      held.for_each(
          [&](u32 move, u32 i) { wide[move][i] = scaled(wide[move][i], operands[move]); });
    } else {
      held.for_each([&](u32 move, u32 i) {
        wide[move][i] = (wide[move][i] - __builtin_bit_cast(double, operands[move].offset)) /
                        __builtin_bit_cast(double, operands[move].scale);
      });
    }
    convert(held, [&](u32 move, u32 i) { return wide[move][i]; });
  }

  template <class To, class NumberAt>
  INTERLANE_KERNEL_PART void convert_to(numbers& held, const NumberAt& number_at) {
    held.for_each([&](u32 move, u32 i) {
      const auto value = number_at(move, i);
      all_fit_ &= number_fits<To>(value);
      held.at[move][i] = word_of<Word>(convert_number<To>(value));
    });
  }

  template <class NumberAt>
  INTERLANE_KERNEL_PART void convert(numbers& held, const NumberAt& number_at) {
    const number_kind kind = steps_.result;
    if (kind == number_kind::f16) return convert_to<f16>(held, number_at);
    if (kind == number_kind::f32) return convert_to<float>(held, number_at);
    if (kind == number_kind::bf16) return convert_to<bf16>(held, number_at);
    if (kind == number_kind::signed_word) return convert_to<signed_word>(held, number_at);
    if (kind == number_kind::unsigned_word) return convert_to<Word>(held, number_at);
    if (sizeof(Word) == 8 && kind == number_kind::f64) return convert_to<real>(held, number_at);
    convert_to<bool>(held, number_at);
  }

  /// From a signed word to a narrower integer, or to some bits of one.
  INTERLANE_KERNEL_PART void clamp(numbers& held) {
    const auto least = static_cast<signed_word>(batch_.least);
    const auto greatest = static_cast<signed_word>(batch_.greatest);
    const u32 shift = batch_.first_bit_put;
    held.replace([&](Word word) {
      const auto value = static_cast<signed_word>(word);
      const signed_word low = value < least ? least : value;
      const signed_word nearest = low > greatest ? greatest : low;
      all_fit_ &= nearest == value;
      return static_cast<Word>(nearest) << shift;
    });
  }

  const changing_batch& batch_;
  const number_steps steps_;
  bool all_fit_ = true;
};

}  // namespace interlane::detail::cuda
