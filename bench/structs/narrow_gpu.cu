// Narrow storage on the GPU, for as many records as take 1 GiB in floats.

#include <chrono>
#include <cstdio>
#include <exception>

#include "structs/narrow_cases.hpp"

namespace interlane::bench::narrow {
namespace {

struct on_the_gpu {
  template <class T, class Layout>
  using container = device_vector<T, Layout>;
  static constexpr int rounds = 5;

  template <class Work>
  static double seconds(const Work& work) {
    constexpr int repeats = 4;
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) work();
    cudaDeviceSynchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           repeats;
  }
};

}  // namespace
}  // namespace interlane::bench::narrow

int main() try {
  using namespace interlane::bench::narrow;
  constexpr std::size_t bytes = std::size_t{1} << 30;
  print_heading();
  compare_layouts<on_the_gpu, interlane::f16, 7>(bytes);
  compare_layouts<on_the_gpu, interlane::f16, 16>(bytes);
  compare_layouts<on_the_gpu, interlane::bf16, 7>(bytes);
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
