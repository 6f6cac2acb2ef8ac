#pragma once

#include <cstdint>

#include "algorithm/numbers.hpp"

namespace interlane::detail::cuda {

/// Its bits, without extending a sign.
__device__ inline std::uint64_t read_number(const number_list& numbers, std::size_t i) {
  const std::byte* at = numbers.address(i);
  __builtin_assume(__isGlobal(at));
  if (numbers.size == 4) return *reinterpret_cast<const std::uint32_t*>(at);
  if (numbers.size == 8) return *reinterpret_cast<const std::uint64_t*>(at);
  if (numbers.size == 2) return *reinterpret_cast<const std::uint16_t*>(at);
  return *reinterpret_cast<const std::uint8_t*>(at);
}

__device__ inline void write_number(const number_list& numbers, std::size_t i, std::uint64_t bits) {
  std::byte* at = numbers.address(i);
  if (numbers.size == 4) {
    *reinterpret_cast<std::uint32_t*>(at) = static_cast<std::uint32_t>(bits);
  } else if (numbers.size == 8) {
    *reinterpret_cast<std::uint64_t*>(at) = bits;
  } else if (numbers.size == 2) {
    *reinterpret_cast<std::uint16_t*>(at) = static_cast<std::uint16_t>(bits);
  } else {
    *reinterpret_cast<std::uint8_t*>(at) = static_cast<std::uint8_t>(bits);
  }
}

}  // namespace interlane::detail::cuda
