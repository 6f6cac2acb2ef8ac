#pragma once

#include <bit>
#include <cstddef>

namespace interlane::detail {

static_assert(std::endian::native == std::endian::little,
              "files are read and written on the assumption of a little-endian machine");

/// Reverses the bytes of `count` numbers of `size` bytes that lie `stride` bytes apart.
void reverse_bytes(std::byte* first, std::size_t size, std::size_t stride, std::size_t count);

}  // namespace interlane::detail
