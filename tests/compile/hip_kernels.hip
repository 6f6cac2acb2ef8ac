// The core in kernels for AMD GPUs. It is compiled and never run.

#include <hip/hip_runtime.h>

#include <interlane/hip.hpp>

namespace il = interlane;

struct vec3 {
  float x, y, z;
};
INTERLANE_RECORD(vec3, x, y, z);

struct __attribute__((packed)) body {
  vec3 pos;
  unsigned char kind;
  float history[12];
};
INTERLANE_RECORD(body, pos, kind, history);

template <class Layout>
__global__ void step(il::view<body, Layout> bodies) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 || i >= bodies.size()) return;
  bodies[i].pos.x += bodies[i].history[bodies[i].kind];
  bodies.slice(0, 1)[0] = bodies[i];
}

template __global__ void step(il::view<body, il::aos>);
template __global__ void step(il::view<body, il::soa>);
template __global__ void step(il::view<body, il::columns>);

__global__ void narrow(const double* wide, il::f16* halves, il::bf16* brains) {
  halves[threadIdx.x] = wide[threadIdx.x];
  brains[threadIdx.x] += halves[0];
}

void step_in_tiles(void* memory, std::size_t count) {
  il::with_lane_width<32, 64>(il::lane_width(il::hip_device{}), [&](auto width) {
    step<<<1, 256>>>(il::view<body, il::aosoa<width>>(memory, count));
  });
}
