#include "algorithm/cpu/numbers.hpp"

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

}  // namespace

void read_numbers(const number_list& numbers, std::size_t first, std::size_t count,
                  number_batch& bits) {
  std::uint64_t* __restrict out = bits.data();
  with_unsigned(numbers.size, [&, list = numbers](auto value) {
    const std::byte* start = list.address(first);
    const auto read = [&](std::ptrdiff_t stride) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&value, start + static_cast<std::ptrdiff_t>(i) * stride, sizeof value);
        out[i] = value;
      }
    };
    // With a constant stride the loop vectorises.
    list.stride == sizeof value ? read(sizeof value) : read(list.stride);
  });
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
