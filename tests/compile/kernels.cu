// test_compilers.py reads the PTX of these. None may use local memory.

#include <interlane/core.hpp>

namespace il = interlane;

INTERLANE_SPLIT(float3);

/// As in many ray tracers.
class colour {
 public:
  __device__ float& operator[](int k) { return channels_[k]; }

 private:
  float channels_[3];
};
INTERLANE_SPLIT(colour);

struct cell {
  float3 flow;
  colour dye;
  float streams[19];
  float height;

  __device__ void rise() { height += flow.z; }
};
INTERLANE_RECORD(cell, flow, dye, streams, height);

// Each load follows a store that could change it, but for the view's promise.
template <class Layout>
__global__ void restricted(il::grid<il::restricted_view<cell, Layout>, 2> in,
                           il::view<cell, Layout> out, int k) {
  const unsigned i = threadIdx.x;
  out[i].height = 0;
  out[i].flow = in(i, 1).flow;
  float sum = 0;
  for (auto& other : in.flat()) sum += other.streams[k] * other.dye[k];
  atomicAdd(&out[0].height, sum);
}

template <class Layout>
__global__ void shared(il::view<cell, Layout> v, int k) {
  __shared__ il::array<cell, 64, Layout> tile;
  tile[threadIdx.x] = v[threadIdx.x];
  __syncthreads();
  v[threadIdx.x].height = tile[k].streams[k] + tile.view().reshape(8, 8)(k, 1).dye[k];
}

template <class Layout>
__global__ void edited(il::pointer<cell, Layout> p) {
  il::edit(p[threadIdx.x])->rise();
}

template <class Layout>
__global__ void pointed(il::pointer<cell, Layout> first, il::pointer<cell, Layout> last, int k) {
  for (auto p = &first[threadIdx.x]; p < last; p += 32) p->flow[k] += p->dye[k] + p->flow.x;
}

template <class Layout>
const void* const kernels[] = {
    reinterpret_cast<void*>(restricted<Layout>), reinterpret_cast<void*>(shared<Layout>),
    reinterpret_cast<void*>(edited<Layout>), reinterpret_cast<void*>(pointed<Layout>)};

const void* const* instances[] = {kernels<il::aos>, kernels<il::soa>, kernels<il::aosoa<32>>};
