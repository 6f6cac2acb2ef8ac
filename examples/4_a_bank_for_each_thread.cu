// 32 records of different lengths, one for each thread, read from shared memory without conflicts.

#include <cstdio>
#include <interlane/cuda.hpp>
#include <numeric>
#include <span>

namespace il = interlane;

struct legacy {
  unsigned short n;
  char* features;
  unsigned* values;
};

struct sample {
  std::span<const char> features;
  std::span<const unsigned> values;
};
INTERLANE_RECORD(sample, features, values);

__global__ void weigh(il::packed_view<sample> samples, unsigned* sums) {
  __shared__ std::byte buffer[16384];
  const auto s = il::stage(samples, 0, buffer).slot(threadIdx.x);
  unsigned sum = 0;
  for (unsigned j = 0; j < s.values.size(); ++j) sum += s.features[j] * s.values[j];
  sums[s.index()] = sum;
}

int main() try {
  char features[100];
  unsigned values[100];
  std::iota(features, features + 100, 1);
  std::iota(values, values + 100, 7U);
  legacy records[32];
  for (int i = 0; i < 32; ++i)
    records[i] = {static_cast<unsigned short>(i * 5 % 67), features + i, values};

  const auto packed =
      il::pack(records, [](const legacy& r) { return sample{{r.features, r.n}, {r.values, r.n}}; });
  const auto on_gpu = packed.to(il::device::cuda);

  unsigned* sums = nullptr;
  if (cudaMallocHost(&sums, sizeof(unsigned[32])) != cudaSuccess) return 1;
  weigh<<<1, 32>>>(on_gpu.view(), sums);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  int right = 0;
  for (int i = 0; i < 32; ++i)
    right += sums[i] == std::inner_product(values, values + records[i].n, records[i].features, 0U)
                 ? 1
                 : 0;
  std::printf("%d of 32 sums are right, from %zu packed bytes\n", right, packed.bytes().size());
  cudaFreeHost(sums);
  return right == 32 ? 0 : 1;
} catch (const il::error& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
