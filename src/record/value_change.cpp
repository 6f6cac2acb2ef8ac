#include "record/value_change.hpp"

#include <utility>

namespace interlane::detail {
namespace {

std::uint64_t as_stored(const value_change& change, std::uint64_t bits) {
  return change.reverses_result ? __builtin_bswap64(bits) >> (64 - 8 * change.to_size) : bits;
}

}  // namespace

value_change value_change::reversal(std::size_t size) {
  value_change change;
  change.from_size = change.to_size = static_cast<std::uint8_t>(size);
  change.reverses_source = size > 1;
  return change;
}

value_change value_change::of_channel(std::size_t channel) const {
  if (!computes() && !reverses_source) return {};
  return {*this, pixels->channels[channel].scale, pixels->channels[channel].offset};
}

bool value_change::is_checked() const {
  if (clamps || is_constant() || !is_integer(to)) return false;
  if (scaling != scaling::none || is_float(from)) return true;
  const integer_range given =
      bits == bit_use::takes ? integer_range{0, low_bits(bit_count)} : range_of_type(from);
  const integer_range room = result_range(*this);
  return given.least < room.least || given.greatest > room.greatest;
}

std::uint64_t value_change::stored_missing() const { return as_stored(*this, missing); }

std::uint64_t value_change::stored_bit_mask() const {
  return as_stored(*this, low_bits(bit_count) << first_bit);
}

std::optional<value_change> chained(value_change first, value_change second) {
  if (first.is_none()) return second;
  if (second.is_none()) return first;
  if (first.computes() && second.computes()) return std::nullopt;
  if (first.computes()) {
    first.reverses_result = !first.reverses_result;
    return first;
  }
  if (!second.computes()) return value_change{};
  second.reverses_source = !second.reverses_source;
  return second;
}

value_change undone(value_change change) {
  if (change.pixels) change.pixels = share(change.pixels->inverse());
  if (!change.computes()) return change;
  std::swap(change.from, change.to);
  std::swap(change.from_size, change.to_size);
  std::swap(change.reverses_source, change.reverses_result);
  if (change.scaling != scaling::none)
    change.scaling = change.scaling == scaling::forwards ? scaling::backwards : scaling::forwards;
  if (change.bits != bit_use::none)
    change.bits = change.puts_bits() ? bit_use::takes : bit_use::puts;
  return change;
}

}  // namespace interlane::detail
