#include <random>

#include "support/gpu.cuh"

namespace interlane::test {

template <std::size_t Size, std::size_t Alignment>
struct alignas(Alignment) blob {
  unsigned char bytes[Size];
};

enum class lanes { in_order, some, reversed };

/// One direction goes through the warp and the other not, so that two faults cannot cancel.
template <class T>
__global__ void copy_records(const T* from, T* loaded, T* stored, unsigned count, lanes which) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count || (which == lanes::some && i % 3 == 0)) return;
  if (which == lanes::reversed) i = count - 1 - i;
  const T together = warp_load(from + i);
  const T alone = from[i];
  loaded[i] = together;
  warp_store(stored + i, alone);
}

namespace {

using warp = needs_gpu;

template <class T>
void check_record_size() {
  constexpr std::size_t guard = 16;
  std::mt19937 random(1);
  for (const unsigned count : {5U, 64U, 231U}) {
    for (std::size_t start = guard; start < guard + 4; start += alignof(T)) {
      const std::size_t bytes = start + count * sizeof(T);
      std::vector<unsigned char> source(bytes);
      for (unsigned char& byte : source) byte = static_cast<unsigned char>(random() | 1);
      unsigned char* buffers[3] = {};
      // The source ends with its last record, for compute-sanitizer to watch.
      for (int i = 0; i < 3; ++i)
        ASSERT_EQ(cudaMalloc(&buffers[i], bytes + (i == 0 ? 0 : guard)), cudaSuccess);
      cudaMemcpy(buffers[0], source.data(), bytes, cudaMemcpyDefault);
      const auto records = [&](int i) { return reinterpret_cast<T*>(buffers[i] + start); };

      for (const lanes which : {lanes::in_order, lanes::some, lanes::reversed}) {
        std::vector<unsigned char> expected(bytes + guard);
        for (std::size_t at = start; at < bytes; ++at) {
          if (which != lanes::some || (at - start) / sizeof(T) % 3 != 0) expected[at] = source[at];
        }
        for (int i = 1; i < 3; ++i) cudaMemset(buffers[i], 0, expected.size());
        copy_records<<<3, 80>>>(records(0), records(1), records(2), count, which);
        for (int i = 1; i < 3; ++i) {
          std::vector<unsigned char> found(expected.size());
          ASSERT_EQ(cudaMemcpy(found.data(), buffers[i], found.size(), cudaMemcpyDefault),
                    cudaSuccess);
          ASSERT_TRUE(found == expected) << (i == 1 ? "loading " : "storing ") << count
                                         << " records of " << sizeof(T) << " bytes at " << start;
        }
      }
      for (unsigned char* buffer : buffers) cudaFree(buffer);
    }
  }
}

template <std::size_t Alignment, std::size_t... Sizes>
void check_record_sizes() {
  (check_record_size<blob<Sizes, Alignment>>(), ...);
}

TEST_F(warp, moves_records_of_whole_words) {
  check_record_sizes<4, 4, 8, 12, 16, 20, 24, 28, 32, 48, 64, 96, 128, 132, 248, 260>();
}

TEST_F(warp, moves_packed_records_at_any_alignment) {
  check_record_sizes<1, 1, 3, 5, 6, 7, 8, 9, 15, 16, 23, 34, 65, 259>();
}

}  // namespace
}  // namespace interlane::test
