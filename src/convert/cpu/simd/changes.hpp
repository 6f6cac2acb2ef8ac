// The change of byte order. The other changes of value are in change_kernels.cpp.
//
// kernels.cpp includes this once for each SIMD target.

HWY_BEFORE_NAMESPACE();
namespace interlane::detail::cpu::HWY_NAMESPACE {

/// Reverses the bytes of each number of `size` bytes: 2, 4, 8 or 16. `to` may be `from`.
inline void reverse(const byte* from, byte* to, size_t bytes, size_t size) {
  size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  const bytes_tag<2 * segment_bytes> d;
  alignas(segment_bytes) std::uint8_t order[segment_bytes];
  for (size_t i = 0; i < segment_bytes; ++i) order[i] = static_cast<std::uint8_t>(i ^ (size - 1));
  const auto mask = hn::LoadDup128(d, order);
  for (; done + hn::MaxLanes(d) <= bytes; done += hn::MaxLanes(d))
    store(hn::TableLookupBytes(load(d, from + done), mask), d, to + done);
#endif
  for (; done < bytes; done += size) {
    byte number[segment_bytes];
    std::memcpy(number, from + done, size);
    for (size_t i = 0; i < size; ++i) to[done + i] = number[size - 1 - i];
  }
}

}  // namespace interlane::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
