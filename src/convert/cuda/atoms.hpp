#pragma once

// Loads and stores of one atom, at any alignment.

#include "convert/cuda/thread.hpp"

namespace interlane::detail::cuda {

template <u32 Size, bool Aligned, class Memory>
INTERLANE_KERNEL_PART unsigned_of<Size> load_staged(Memory& memory, swizzle order, u32 address) {
  using value = unsigned_of<Size>;
  if constexpr (Size == 8) {
    return load_staged<4, Aligned>(memory, order, address) |
           u64{load_staged<4, Aligned>(memory, order, address + 4)} << 32;
  } else if constexpr (Aligned || Size == 1) {
    return memory.template load_shared<value>(address ^ order.key(address));
  } else {
    const u32 low = load_staged<4, true>(memory, order, address & ~3U);
    const u32 high = load_staged<4, true>(memory, order, (address + Size - 1) & ~3U);
    return static_cast<value>((u64{high} << 32 | low) >> address % 4 * 8);
  }
}

template <u32 Size, bool Aligned, class Memory>
INTERLANE_KERNEL_PART void store_staged(Memory& memory, swizzle order, u32 address,
                                        unsigned_of<Size> value) {
  if constexpr (Size == 8) {
    store_staged<4, Aligned>(memory, order, address, static_cast<u32>(value));
    store_staged<4, Aligned>(memory, order, address + 4, static_cast<u32>(value >> 32));
  } else if constexpr (Aligned || Size == 1) {
    memory.store_shared(address ^ order.key(address), value);
  } else if constexpr (Size == 2) {
    store_staged<1, true>(memory, order, address, static_cast<u8>(value));
    store_staged<1, true>(memory, order, address + 1, static_cast<u8>(value >> 8));
  } else if (address % 2 != 0) {
    store_staged<1, true>(memory, order, address, static_cast<u8>(value));
    store_staged<2, true>(memory, order, address + 1, static_cast<u16>(value >> 8));
    store_staged<1, true>(memory, order, address + 3, static_cast<u8>(value >> 24));
  } else {
    store_staged<2, true>(memory, order, address, static_cast<u16>(value));
    store_staged<2, true>(memory, order, address + 2, static_cast<u16>(value >> 16));
  }
}

template <u32 Size, class Memory>
INTERLANE_KERNEL_PART unsigned_of<Size> load_misaligned(Memory& memory, u64 address) {
  u64 bits = 0;
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < Size; ++i) bits |= u64{memory.template load_global<u8>(address + i)} << 8 * i;
  return static_cast<unsigned_of<Size>>(bits);
}

template <u32 Size, class Memory>
INTERLANE_KERNEL_PART void store_misaligned(Memory& memory, u64 address, unsigned_of<Size> value) {
  INTERLANE_NO_UNROLL
  for (u32 i = 0; i < Size; ++i) memory.store_global(address + i, static_cast<u8>(value >> 8 * i));
}

}  // namespace interlane::detail::cuda
