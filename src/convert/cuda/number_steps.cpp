#include "convert/cuda/number_steps.hpp"

#include <algorithm>

namespace interlane::detail::cuda {
namespace {

number_kind kind_of(scalar type) {
  switch (type) {
    case scalar::f16: return number_kind::f16;
    case scalar::bf16: return number_kind::bf16;
    case scalar::f32: return number_kind::f32;
    case scalar::f64: return number_kind::f64;
    case scalar::boolean: return number_kind::boolean;
    default:
      return range_of_type(type).least < 0 ? number_kind::signed_word : number_kind::unsigned_word;
  }
}

}  // namespace

changing_batch batch_of(const value_change& change) {
  changing_batch made{};
  number_steps& steps = made.steps;
  steps.from_size = change.from_size & 0xF;
  steps.to_size = change.to_size & 0xF;
  if (change.is_constant()) return made;
  steps.reverses_source = change.reverses_source;
  steps.reverses_result = change.reverses_result;
  if (!change.computes()) return made;

  const unsigned word_bits = std::max(change.from_size, change.to_size) == 8 ? 64 : 32;
  const bool takes_bits = change.bits == bit_use::takes;
  const unsigned given_bits = takes_bits ? change.bit_count : 8 * change.from_size;
  const number_kind given = takes_bits ? number_kind::unsigned_word : kind_of(change.from);
  const bool is_widened =
      given_bits < word_bits && (takes_bits || given != number_kind::unsigned_word);
  steps.source = is_widened ? given : number_kind::same;
  made.bits_below = takes_bits ? change.first_bit : 0;
  made.bits_above = static_cast<u8>(word_bits - given_bits - made.bits_below);
  steps.wide = is_float(change.from)    ? (word_bits == 64 ? number_kind::f64 : number_kind::f32)
               : given_bits < word_bits ? number_kind::signed_word
                                        : given;
  steps.scaling = change.scaling;
  steps.is_checked = change.is_checked();

  number_kind result = kind_of(change.to);
  if (is_integer(change.to)) {
    const auto [least, greatest] = result_range(change);
    const bool is_unsigned_word = greatest == low_bits(word_bits);
    result = is_unsigned_word ? number_kind::unsigned_word : number_kind::signed_word;
    value_change strict = change;
    strict.clamps = false;
    steps.clamps = !is_unsigned_word &&
                   (change.puts_bits() || (8U * change.to_size < word_bits && strict.is_checked()));
    made.least = least;
    made.greatest = static_cast<i64>(greatest);
  }
  if (result != steps.wide || change.scaling != scaling::none) steps.result = result;
  if (change.puts_bits()) {
    made.first_bit_put = change.first_bit;
    made.bits_put = change.stored_bit_mask();
  }
  return made;
}

}  // namespace interlane::detail::cuda
