#include "convert/cuda/number_steps.hpp"

namespace interlane::detail::cuda {
namespace {

using step = number_steps::step;

/// Sets the bits that widening keeps, and returns its steps.
u32 widening(const value_change& change, unsigned word_bits, changing_batch& made) {
  if (change.from == scalar::f16) return step::from_f16;
  if (change.from == scalar::bf16) return step::from_bf16;
  if (is_float(change.from)) return 8U * change.from_size < word_bits ? u32{step::from_f32} : 0;
  if (change.from == scalar::boolean) return step::from_bool | step::is_signed_word;
  const bool takes_bits = change.bits == bit_use::takes;
  const bool is_signed = !takes_bits && range_of_type(change.from).least < 0;
  const unsigned bits = takes_bits ? change.bit_count : 8 * change.from_size;
  if (bits == word_bits) return is_signed ? step::is_signed_word : step::is_unsigned_word;
  if (!takes_bits) return step::is_signed_word | (is_signed ? u32{step::from_signed_bits} : 0);
  made.bits_below = change.first_bit;
  made.bits_above = static_cast<u8>(word_bits - bits - change.first_bit);
  return step::is_signed_word | step::from_unsigned_bits;
}

/// Sets the range of an integer result, and returns the steps that make the result.
u32 converting(value_change change, unsigned word_bits, changing_batch& made) {
  if (change.to == scalar::f16) return step::to_f16;
  if (change.to == scalar::bf16) return step::to_bf16;
  if (change.to == scalar::f32) return step::to_f32;
  if (change.to == scalar::f64) return step::to_f64;
  if (change.to == scalar::boolean) return step::to_bool;
  const auto [least, greatest] = result_range(change);
  if (greatest == low_bits(word_bits)) return step::to_unsigned_word;
  made.least = least;
  made.greatest = static_cast<i64>(greatest);
  change.clamps = false;
  const bool may_not_fit = 8U * change.to_size < word_bits && change.is_checked();
  return step::to_signed_word | (may_not_fit || change.puts_bits() ? u32{step::clamps} : 0);
}

}  // namespace

changing_batch batch_of(const value_change& change) {
  changing_batch made{};
  u32& steps = made.steps.bits;
  steps = change.from_size | change.to_size << 4;
  if (change.is_constant()) return made;
  if (change.reverses_source) steps |= step::reverses_source;
  if (change.reverses_result) steps |= step::reverses_result;
  if (!change.computes()) return made;

  const unsigned word_bits = 8 * word_bytes(change);
  steps |= widening(change, word_bits, made) | converting(change, word_bits, made);
  if (change.is_checked()) steps |= step::checks;
  if (change.scaling != scaling::none) {
    steps |= change.scaling == scaling::forwards ? step::scales : step::unscales;
  } else {
    // The wide number may be the result already.
    steps &= ~(made.steps.has(step::is_signed_word)     ? step::to_signed_word
               : made.steps.has(step::is_unsigned_word) ? step::to_unsigned_word
               : word_bits == 64                        ? step::to_f64
                                                        : step::to_f32);
  }
  if (change.puts_bits()) {
    made.first_bit_put = change.first_bit;
    made.bits_put = change.stored_bit_mask();
  }
  return made;
}

}  // namespace interlane::detail::cuda
