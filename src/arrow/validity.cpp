#include "arrow/validity.hpp"

#include <algorithm>

#include "arrow/conventions.hpp"

namespace interlane::detail {
namespace {

constexpr std::uint64_t eight_trues = 0x0101'0101'0101'0101;

/// Stores `join(old, bools)` in place of the old bytes, eight at a time where it can.
void spread_bits(const std::byte* bits, std::size_t first, std::span<std::byte> bytes, auto join) {
  const auto one = [&](std::size_t i) {
    const std::uint64_t joined =
        join(std::to_integer<std::uint64_t>(bytes[i]), std::uint64_t{bit_at(bits, first + i)});
    bytes[i] = static_cast<std::byte>(joined);
  };
  const std::size_t head = std::min((8 - first % 8) % 8, bytes.size());
  const std::size_t words = (bytes.size() - head) / 8;
  const std::byte* from = bits + (first + head) / 8;
  std::byte* to = bytes.data() + head;
  for (std::size_t i = 0; i < head; ++i) one(i);
  for (std::size_t i = 0; i < words; ++i) {
    // Byte k of the word keeps bit k, and adding 0x7F carries that into the byte's top bit.
    const std::uint64_t kept =
        std::to_integer<std::uint64_t>(from[i]) * eight_trues & 0x8040'2010'0804'0201;
    const std::uint64_t joined =
        join(value_at<std::uint64_t>(to, i), (kept + 0x7F * eight_trues) >> 7 & eight_trues);
    std::memcpy(to + 8 * i, &joined, sizeof joined);
  }
  for (std::size_t i = head + 8 * words; i < bytes.size(); ++i) one(i);
}

}  // namespace

void expand_bits(const std::byte* bits, std::size_t first, std::span<std::byte> bools) {
  spread_bits(bits, first, bools, [](std::uint64_t /*old*/, std::uint64_t set) { return set; });
}

void mark_nulls(const validity& values, std::span<std::byte> mask) {
  const std::size_t share = mask.size() / values.count;
  if (values.bits != nullptr && share == 1) {
    return spread_bits(values.bits, values.first, mask, [](std::uint64_t old, std::uint64_t valid) {
      return old | (valid ^ eight_trues);
    });
  }
  for (std::size_t i = 0; i < values.count; ++i) {
    if (values.bits == nullptr || !bit_at(values.bits, values.first + i))
      std::ranges::fill(mask.subspan(i * share, share), std::byte{1});
  }
}

}  // namespace interlane::detail
