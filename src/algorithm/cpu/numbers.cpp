#include "algorithm/cpu/numbers.hpp"

#include <type_traits>

namespace interlane::detail::cpu {
namespace {

template <class Visit>
void with_unsigned(std::size_t size, const Visit& visit) {
  switch (size) {
    case 1: return visit(std::uint8_t{0});
    case 2: return visit(std::uint16_t{0});
    case 4: return visit(std::uint32_t{0});
    default: return visit(std::uint64_t{0});
  }
}

/// Calls `use(i, bits)` for each number. With a constant stride the loop vectorises.
template <class Use>
void for_each_number(const number_list& numbers, std::size_t first, std::size_t count, Use& use) {
  const std::byte* const start = numbers.address(first);
  const std::ptrdiff_t stride = numbers.stride;
  with_unsigned(numbers.size, [&]<class Unsigned>(Unsigned) {
    const auto loop = [&](auto step) {
      Use own = use;  // Its state then stays in registers.
      for (std::size_t i = 0, end = count; i < end; ++i) {
        Unsigned value = 0;
        std::memcpy(&value, start + static_cast<std::ptrdiff_t>(i) * step, sizeof value);
        own(i, value);
      }
      use = own;
    };
    stride == sizeof(Unsigned) ? loop(std::integral_constant<std::ptrdiff_t, sizeof(Unsigned)>())
                               : loop(stride);
  });
}

constexpr std::size_t word_marks = sizeof(std::uint64_t);

/// Bit `k` says whether byte `k` is not zero.
unsigned marks_in_word(const std::byte* bytes) {
  constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
  constexpr std::uint64_t to_top_byte = 0x0002040810204081;  // Takes bit 8k + 7 to bit 56 + k.
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  const std::uint64_t top_bits = (((word & low_bits) + low_bits) | word) & ~low_bits;
  return static_cast<unsigned>(top_bits * to_top_byte >> 56);
}

struct set_bits {
  std::array<std::uint32_t, word_marks> places;
  std::uint32_t count;
};

constexpr std::array<set_bits, 256> bits_of_byte = [] {
  std::array<set_bits, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bit = 0; bit < word_marks; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte].places[table[byte].count++] = bit;
    }
  }
  return table;
}();

}  // namespace

bool are_below(const number_list& numbers, std::size_t first, std::size_t count,
               std::uint64_t limit) {
  struct {
    std::uint64_t last;
    std::uint64_t faults;
    // The top bit is set in a number that is too large, or else in its distance from the last one.
    void operator()(std::size_t /*i*/, std::uint64_t bits) { faults |= bits | (last - bits); }
  } check{limit - 1, 0};
  for_each_number(numbers, first, count, check);
  return check.faults >> 63 == 0;
}

key_range range_of_numbers(const number_list& numbers, std::size_t first, std::size_t count) {
  struct integers {
    std::uint64_t sign;
    key_range range;
    void operator()(std::size_t /*i*/, std::uint64_t bits) {
      range.least = std::min(range.least, bits ^ sign);
      range.greatest = std::max(range.greatest, bits ^ sign);
    }
  };
  struct floats {
    key_code code;
    key_range range;
    void operator()(std::size_t /*i*/, std::uint64_t bits) {
      const std::uint64_t encoded = code.encode(bits);
      range = {std::min(range.least, encoded), std::max(range.greatest, encoded),
               range.loses_bits || code.decode(encoded) != bits};
    }
  };
  const auto widened = [&](auto widen) {
    for_each_number(numbers, first, count, widen);
    return widen.range;
  };
  return numbers.code.infinity == 0 ? widened(integers{numbers.code.sign, {}})
                                    : widened(floats{numbers.code, {}});
}

std::size_t count_marks(const number_list& mask, std::size_t first, std::size_t count) {
  std::size_t marks = 0;
  // A counter of one byte lets the loop take 16 marks at a time.
  constexpr std::size_t step = 240;
  if (is_bytes(mask)) {
    for (const std::size_t end = first + count; first < end; first += step) {
      std::uint8_t some = 0;
      for (std::size_t i = first, last = std::min(first + step, end); i < last; ++i)
        some = static_cast<std::uint8_t>(some + (mask.data[i] != std::byte{0} ? 1 : 0));
      marks += some;
    }
    return marks;
  }
  for_each_batch(mask, first, count, [&](std::size_t, std::size_t size, const number_batch& bits) {
    for (std::size_t i = 0; i < size; ++i) marks += bits[i] != 0 ? 1 : 0;
  });
  return marks;
}

std::size_t list_marks(const number_list& mask, std::size_t first, std::size_t count, bool marked,
                       const number_list& chosen, std::size_t next, std::size_t end) {
  if (is_bytes(mask) && chosen.size == sizeof(std::uint32_t)) {
    const std::byte* const marks = mask.data;
    std::byte* const indices = chosen.data;
    const unsigned flip = marked ? 0 : 0xff;
    for (; count >= word_marks && next + word_marks <= end;
         first += word_marks, count -= word_marks) {
      const set_bits& found = bits_of_byte[marks_in_word(marks + first) ^ flip];
      std::array<std::uint32_t, word_marks> places = found.places;
      for (std::uint32_t& place : places) place += static_cast<std::uint32_t>(first);
      std::memcpy(indices + next * sizeof(std::uint32_t), places.data(), sizeof places);
      next += found.count;
    }
  }
  for_each_batch(mask, first, count, [&](std::size_t at, std::size_t size, number_batch& bits) {
    std::size_t found = 0;
    for (std::size_t i = 0; i < size; ++i) {
      const bool is_wanted = (bits[i] != 0) == marked;
      bits[found] = at + i;
      found += is_wanted ? 1 : 0;
    }
    write_numbers(chosen, next, found, bits);
    next += found;
  });
  return next;
}

void read_numbers(const number_list& numbers, std::size_t first, std::size_t count,
                  number_batch& bits) {
  struct {
    std::uint64_t* out;
    void operator()(std::size_t i, std::uint64_t value) const { out[i] = value; }
  } store{bits.data()};
  for_each_number(numbers, first, count, store);
}

void write_numbers(const number_list& numbers, std::size_t first, std::size_t count,
                   const number_batch& bits) {
  with_unsigned(numbers.size, [&bits, first, count, list = numbers](auto value) {
    for (std::size_t i = 0; i < count; ++i) {
      value = static_cast<decltype(value)>(bits[i]);
      std::memcpy(list.address(first + i), &value, sizeof value);
    }
  });
}

}  // namespace interlane::detail::cpu
