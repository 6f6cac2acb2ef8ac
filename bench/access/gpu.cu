// v[i].x in a kernel beside raw pointers, and warp_store beside a kernel that writes soa.

#include <cstdio>

#include "access/by_hand.hpp"
#include "cuda_support.hpp"
#include "interlane/cuda.hpp"
#include "measure.hpp"

namespace interlane::bench {

constexpr unsigned block_threads = 256;

__device__ std::size_t thread_index() {
  return std::size_t{blockIdx.x} * block_threads + threadIdx.x;
}

template <class Layout, class Body>
__global__ void through_view(view<particle, Layout> all, Body body) {
  if (thread_index() < all.size()) body(all[thread_index()]);
}

template <class Hand, class Body>
__global__ void through_pointers(Hand all, std::size_t count, Body body) {
  if (thread_index() < count) all.at(thread_index(), body);
}

template <class Leaf, std::size_t Count>
struct row {
  Leaf f[Count];

  __device__ static row of(std::size_t i) {
    row made;
#pragma unroll
    for (unsigned k = 0; k < Count; ++k)
      made.f[k] = static_cast<Leaf>(static_cast<unsigned>(i) + k);
    return made;
  }
};
INTERLANE_TEMPLATE_RECORD((class Leaf, std::size_t Count), (row<Leaf, Count>), f);

struct __attribute__((packed)) xyzrgb {
  float x, y, z;
  unsigned char rgb[3];

  __device__ static xyzrgb of(std::size_t i) {
    const auto n = static_cast<float>(static_cast<unsigned>(i));
    const auto shade = static_cast<unsigned char>(i);
    return {n,
            n + 1,
            n + 2,
            {shade, static_cast<unsigned char>(shade + 1), static_cast<unsigned char>(shade + 2)}};
  }
};
INTERLANE_RECORD(xyzrgb, x, y, z, rgb);

template <class T>
__global__ void store_columns(view<T, soa> all) {
  if (thread_index() < all.size()) all[thread_index()] = T::of(thread_index());
}

template <class T, bool Together>
__global__ void store_structs(T* all, std::size_t count) {
  const std::size_t i = thread_index();
  if (i >= count) return;
  if constexpr (Together) {
    warp_store(all + i, T::of(i));
  } else {
    all[i] = T::of(i);
  }
}

namespace {

unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>(round_up(count, block_threads) / block_threads);
}

template <class Kernel>
std::size_t local_bytes(Kernel kernel) {
  cudaFuncAttributes found{};
  check_cuda(cudaFuncGetAttributes(&found, kernel), "describe a kernel");
  return found.localSizeBytes;
}

template <class Hand, class Ours, class Theirs>
void compare_kernels(const char* name, device_vector<particle, typename Hand::layout>& records,
                     Ours ours, Theirs theirs) {
  using layout = typename Hand::layout;
  const std::size_t count = records.size();
  const Hand raw(records.view());
  const action by_us = [&] {
    through_view<layout><<<blocks_for(count), block_threads>>>(records.view(), ours);
  };
  const action by_hand = [&] {
    through_pointers<<<blocks_for(count), block_threads>>>(raw, count, theirs);
  };

  const std::size_t checked = std::min<std::size_t>(count, 200'000);
  const auto last = records.view().slice(count - checked, checked);
  const std::vector<particle> start = spread_particles(checked);
  std::vector<particle> results[2] = {start, start};
  for (const int i : {0, 1}) {
    convert(start, last);
    (i == 0 ? by_us : by_hand)();
    convert(last, results[i]);
  }
  check_equal(as_dynamic(results[0]), as_dynamic(results[1]), "a view");
  const auto seconds = median_seconds({by_us, by_hand}, busy_gpu_stopwatch(nullptr));
  std::printf("%-14s%-18s%10.1f us%8.3f%14zu\n", name, Hand::name, *seconds[1] * 1e6,
              *seconds[0] / *seconds[1], local_bytes(through_view<layout, Ours>));
}

template <class Hand>
void compare_layout() {
  using layout = typename Hand::layout;
  device_vector<particle, layout> many((std::size_t{1} << 30) / sizeof(particle));
  compare_kernels<Hand>("write all", many, write_all{0.5F}, write_all{0.5F});
  compare_kernels<Hand>("update 3 of 7", many, update_three{0.5F}, update_three{0.5F});
  device_vector<particle, layout> bodies(135'001);
  compare_kernels<Hand>("n-body", bodies, n_body<layout>{bodies.view()},
                        n_body_by_hand<Hand>{Hand(bodies.view()), bodies.size()});
}

template <class T>
void compare_stores(const char* name) {
  const std::size_t count = (std::size_t{1} << 30) / sizeof(T) | 1;
  device_vector<T, soa> columns(count);
  device_vector<T, aos> structs(count);
  T* const raw = structs.view().as_span().data();
  const action to_soa = [&] {
    store_columns<T><<<blocks_for(count), block_threads>>>(columns.view());
  };
  const action together = [&] {
    store_structs<T, true><<<blocks_for(count), block_threads>>>(raw, count);
  };
  const action alone = [&] {
    store_structs<T, false><<<blocks_for(count), block_threads>>>(raw, count);
  };

  to_soa();
  together();
  std::vector<T> results[2] = {std::vector<T>(10'000), std::vector<T>(10'000)};
  convert(columns.view().slice(count - 10'000, 10'000), results[0]);
  convert(structs.view().slice(count - 10'000, 10'000), results[1]);
  check_equal(as_dynamic(results[0]), as_dynamic(results[1]), "warp_store");
  const auto seconds = median_seconds({to_soa, together, alone}, busy_gpu_stopwatch(nullptr));
  std::printf("%-14s%10.0f GB/s%12.2f%14.2f%14zu\n", name,
              static_cast<double>(count * sizeof(T)) / *seconds[0] / 1e9, *seconds[0] / *seconds[1],
              *seconds[0] / *seconds[2], local_bytes(store_structs<T, true>));
}

}  // namespace
}  // namespace interlane::bench

int main() try {
  using namespace interlane::bench;
  std::printf("%s\n\n%-14s%-18s%13s%8s%14s\n", gpu_name().c_str(), "kernel", "layout", "by hand",
              "ratio", "local bytes");
  for_each_hand_layout([](auto hand) { compare_layout<typename decltype(hand)::type>(); });
  std::printf("\n%-14s%15s%12s%14s%14s\n", "record", "soa", "warp_store", "plain store",
              "local bytes");
  compare_stores<xyzrgb>("xyzrgb");
  compare_stores<row<float, 7>>("particle");
  compare_stores<row<double, 6>>("pair6");
  compare_stores<row<float, 16>>("wide16");
  compare_stores<row<float, 62>>("splat");
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
