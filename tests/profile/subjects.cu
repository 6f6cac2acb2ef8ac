// Small CUDA programs, each with something that `interlane profile` must cope with. The argument
// chooses one. The traces in tests/fixtures are of these, and of the example.

#include <cuda_runtime.h>
#include <thrust/count.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

struct body {
  float x, y, z, vx, vy, vz, mass;
};

struct alignas(16) ray {
  float4 origin, direction;
  float reach;
  int pixel, depth, seed;
};

struct sample {
  double time;
  short channel[6];
};

namespace {

constexpr int many = 3'000'017;

__device__ int own_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ unsigned scrambled(unsigned x) {
  x = (x ^ x >> 16) * 0x45d9f3bU;
  x = (x ^ x >> 16) * 0x45d9f3bU;
  return x ^ x >> 16;
}

int blocks_for(int count) { return (count + 255) / 256; }

template <class T>
T* zeros(int count) {
  T* made = nullptr;
  cudaMalloc(&made, count * sizeof(T));
  cudaMemset(made, 0, count * sizeof(T));
  return made;
}

__global__ void move(body* b, int count) {
  if (const int i = own_index(); i < count) b[i].x += b[i].vx + 1;
}

__global__ void every_third(body* b, int count) {
  if (const int i = 3 * own_index(); i < count) b[i].mass = b[i].y;
}

__global__ void pick(const body* b, float* out, int count) {
  const int i = own_index();
  const body& other = b[scrambled(i) % count];
  if (i < count) out[i] = other.x + other.y + other.z + other.vx + other.vy + other.vz + other.mass;
}

__global__ void attract(const body* b, float* out, int count) {
  float sum = 0;
#pragma unroll 2
  for (int j = 0; j < count; ++j)
    sum += b[j].mass * rsqrtf(b[j].x + static_cast<float>(own_index()));
  out[own_index()] = sum;
}

__global__ void churn(body* b, int count) {
  const int i = own_index();
  if (i >= count) return;
  float x = b[i].x;
  for (int k = 0; k < 4000; ++k) x = x * x + 0.125F;
  b[i].x = x;
}

__global__ void bounce(const ray* from, ray* to, int count) {
  const int i = own_index();
  if (i >= count) return;
  ray each = from[i];
  each.origin.x += each.direction.x * each.reach;
  ++each.depth;
  to[i] = each;
}

__global__ void record(const body* b, sample* s, int bodies, int samples) {
  const int i = own_index();
  if (i < samples) s[i].time += b[scrambled(i) % bodies].z + static_cast<float>(s[i].channel[2]);
}

__global__ void scale(float* values, int count) {
  if (const int i = own_index(); i < count) values[i] *= 2;
}

constexpr int table_size = 200'003;
__device__ body table[table_size];

__global__ void move_table() {
  if (const int i = own_index(); i < table_size) table[i].x += table[i].vx + 1;
}

struct kick {
  __device__ void operator()(body& b) const { b.vy += b.mass; }
};
struct is_heavy {
  __device__ bool operator()(const body& b) const { return b.mass > 1; }
};

void move_often(body* b, int times) {
  for (int i = 0; i < times; ++i) move<<<blocks_for(many), 256>>>(b, many);
  cudaDeviceSynchronize();
}

/// Sampling must leave the results as they are.
void require_x(const body* b, float x) {
  body first{};
  cudaMemcpy(&first, b, sizeof first, cudaMemcpyDefault);
  if (first.x != x) std::exit(9);
}

void orders() {
  auto* b = zeros<body>(many);
  auto* few = zeros<body>(1000);
  auto* out = zeros<float>(many);
  move<<<blocks_for(many), 256>>>(b, many);
  every_third<<<blocks_for(many / 3 + 1), 256>>>(b, many);
  pick<<<blocks_for(many), 256>>>(b, out, many);
  attract<<<256, 256>>>(few, out, 1000);
}

void gathers() {
  auto* b = zeros<body>(many);
  auto* out = zeros<float>(many);
  pick<<<blocks_for(many), 256>>>(b, out, many);
}

void arithmetic() { churn<<<blocks_for(many), 256>>>(zeros<body>(many), many); }

void numbers() { scale<<<blocks_for(many), 256>>>(zeros<float>(many), many); }

void shrinking() {
  ray* rays[] = {zeros<ray>(many), zeros<ray>(many)};
  for (int depth = 0; depth < 8; ++depth) {
    const int alive = many >> depth;
    bounce<<<blocks_for(alive), 256>>>(rays[depth % 2], rays[1 - depth % 2], alive);
  }
}

void arena() {
  constexpr int bodies = 1'000'003;
  constexpr int samples = 2'000'001;
  char* block = zeros<char>(200'000'000);
  auto* b = reinterpret_cast<body*>(block + 4096);
  auto* s = reinterpret_cast<sample*>(block + 28'004'352);
  move<<<blocks_for(bodies), 256>>>(b, bodies);
  record<<<blocks_for(samples), 256>>>(b, s, bodies, samples);
}

void with_thrust() {
  auto* b = zeros<body>(many);
  thrust::for_each(thrust::device, b, b + many, kick());
  if (thrust::count_if(thrust::device, b, b + many, is_heavy()) != 0) std::exit(9);
}

void streams() {
  constexpr int part = 1'000'000;
  body* b = nullptr;
  cudaMallocAsync(&b, 4 * part * sizeof(body), nullptr);
  cudaMemset(b, 0, 4 * part * sizeof(body));
  cudaStream_t queues[4];
  for (cudaStream_t& queue : queues) cudaStreamCreate(&queue);
  for (int i = 0; i < 40; ++i)
    move<<<blocks_for(part), 256, 0, queues[i % 4]>>>(b + i % 4 * part, part);
  require_x(b, 10);
}

void graph() {
  auto* b = zeros<body>(many);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  move<<<blocks_for(many), 256, 0, stream>>>(b, many);
  every_third<<<blocks_for(many / 3 + 1), 256, 0, stream>>>(b, many);
  move<<<blocks_for(many), 256, 0, stream>>>(b, many);
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t ready = nullptr;
  cudaStreamEndCapture(stream, &captured);
  cudaGraphInstantiate(&ready, captured);
  for (int i = 0; i < 500; ++i) cudaGraphLaunch(ready, stream);
  require_x(b, 1000);
}

void managed() {
  body* b = nullptr;
  cudaMallocManaged(&b, many * sizeof(body));
  cudaMemset(b, 0, many * sizeof(body));
  move_often(b, 20);
  require_x(b, 20);
}

void symbol() {
  for (int i = 0; i < 3; ++i) move_table<<<blocks_for(table_size), 256>>>();
  cudaDeviceReset();
}

void crash() {
  move_often(zeros<body>(many), 5);
  std::abort();
}

void endless() {
  auto* b = zeros<body>(many);
  move_often(b, 1);
  std::puts("running");
  std::fflush(stdout);
  while (true) move_often(b, 100);
}

/// Takes the number of calls from its input, and exits with that.
void echo() {
  char line[16] = {};
  const int times = std::fgets(line, sizeof line, stdin) != nullptr ? std::stoi(line) : 0;
  move_often(zeros<body>(many), times);
  std::printf("moved %d times\n", times);
  std::exit(times);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it is a test's subject.
  const std::map<std::string, void (*)()> subjects = {
      {"orders", orders},      {"gathers", gathers},     {"arithmetic", arithmetic},
      {"numbers", numbers},    {"shrinking", shrinking}, {"arena", arena},
      {"thrust", with_thrust}, {"streams", streams},     {"graph", graph},
      {"managed", managed},    {"crash", crash},         {"endless", endless},
      {"echo", echo},          {"symbol", symbol}};
  if (argc != 2) return 2;
  subjects.at(argv[1])();
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
