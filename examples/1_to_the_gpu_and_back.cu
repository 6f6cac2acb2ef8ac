// From a std::vector of structs to columns on the GPU, through a kernel, and back.

#include <cstdio>
#include <interlane/cuda.hpp>
#include <vector>

namespace il = interlane;

struct triple {
  float a, b, c;
};
INTERLANE_RECORD(triple, a, b, c);

__global__ void add(il::view<triple, il::soa> v) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < v.size()) v[i].c = v[i].a + v[i].b;
}

int main() try {
  std::vector<triple> host(1'024'000, {1, 2, 0});

  il::device_vector<triple, il::soa> device(host);  // One allocation; uploads and transposes.
  add<<<4000, 256>>>(device.view());
  il::convert(device, host);

  std::printf("c = %g\n", host.back().c);
  return host.back().c == 3 ? 0 : 1;
} catch (const il::error& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
