// A program that knows nothing of interlane, for `interlane profile`. Particles drift, fall into
// cells and feel their neighbours. Build it with -g and -lineinfo to see names and source lines.

#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

struct particle {
  float3 pos, vel;
  float mass, charge;
  int cell, id;
  double birth;
};

constexpr int count = 4'000'000;
constexpr int side = 64;

__device__ int own_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void drift(particle* p, float dt) {
  const int i = own_index();
  if (i >= count) return;
  const float3 pos = p[i].pos;
  const float3 vel = p[i].vel;
  p[i].pos = {pos.x + vel.x * dt, pos.y + vel.y * dt, pos.z + vel.z * dt};
}

__global__ void find_cells(particle* p) {
  const int i = own_index();
  if (i < count)
    p[i].cell = static_cast<int>(p[i].pos.x) % side * side + static_cast<int>(p[i].pos.y) % side;
}

__global__ void sum_neighbours(const particle* p, float* field) {
  const int i = own_index();
  if (i >= count) return;
  float sum = 0;
#pragma unroll 1
  for (unsigned k = 0; k < 4; ++k) {
    const unsigned hash = (4 * i + k) * 2654435761U;
    sum += p[(i + (hash ^ hash >> 15) % 1024) % count].charge;
  }
  field[i] = sum;
}

int main() {
  std::vector<particle> start(count, {{1, 2, 3}, {1, 1, 0}, 1, 0.5F, 0, 0, 0});
  particle* particles = nullptr;
  float* field = nullptr;
  if (cudaMalloc(&particles, count * sizeof(particle)) != cudaSuccess ||
      cudaMalloc(&field, count * sizeof(float)) != cudaSuccess) {
    std::puts("skipped: there is no GPU");
    return 0;
  }
  cudaMemcpy(particles, start.data(), count * sizeof(particle), cudaMemcpyHostToDevice);
  constexpr int blocks = (count + 255) / 256;
  for (int step = 0; step < 100; ++step) {
    drift<<<blocks, 256>>>(particles, 0.25F);
    find_cells<<<blocks, 256>>>(particles);
    sum_neighbours<<<blocks, 256>>>(particles, field);
  }
  cudaMemcpy(start.data(), particles, sizeof(particle), cudaMemcpyDeviceToHost);
  std::printf("The first particle is in cell %d.\n", start[0].cell);
  return start[0].cell == 26 * side + 27 ? 0 : 1;
}
