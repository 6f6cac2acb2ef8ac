#include "io/byte_order.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace interlane::detail {
namespace {

template <class Word>
void reverse_words(std::byte* first, std::size_t stride, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, first + i * stride, sizeof word);
    if constexpr (sizeof word == 2) word = __builtin_bswap16(word);
    if constexpr (sizeof word == 4) word = __builtin_bswap32(word);
    if constexpr (sizeof word == 8) word = __builtin_bswap64(word);
    std::memcpy(first + i * stride, &word, sizeof word);
  }
}

}  // namespace

void reverse_bytes(std::byte* first, std::size_t size, std::size_t stride, std::size_t count) {
  switch (size) {
    case 1: return;
    case 2: return reverse_words<std::uint16_t>(first, stride, count);
    case 4: return reverse_words<std::uint32_t>(first, stride, count);
    case 8: return reverse_words<std::uint64_t>(first, stride, count);
    default:
      for (std::size_t i = 0; i < count; ++i) {
        std::reverse(first + i * stride, first + i * stride + size);
      }
  }
}

}  // namespace interlane::detail
