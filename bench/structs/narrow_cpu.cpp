// Narrow storage on one core, for as many records as take 256 MiB in floats.

#include <cstdio>
#include <ctime>
#include <exception>

#include "structs/narrow_cases.hpp"

namespace interlane::bench::narrow {
namespace {

struct on_one_core {
  template <class T, class Layout>
  using container = vector<T, Layout>;
  static constexpr int rounds = 5;

  template <class Work>
  static double seconds(const Work& work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
};

}  // namespace
}  // namespace interlane::bench::narrow

int main() try {
  using namespace interlane::bench::narrow;
  constexpr std::size_t bytes = std::size_t{256} << 20;
  print_heading();
  compare_layouts<on_one_core, interlane::f16, 7>(bytes);
  compare_layouts<on_one_core, interlane::bf16, 7>(bytes);
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
