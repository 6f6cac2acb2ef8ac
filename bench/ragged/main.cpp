// ragged_bench cpu|cuda [FILE...]   times generated rows, and those of LIBSVM or Matrix Market
// files ragged_bench conflicts            is for scripts/bank_conflicts.py

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <string_view>

#include "device/cuda.hpp"
#include "measure.hpp"
#include "ragged/row_set.hpp"

namespace interlane::bench {

#ifndef INTERLANE_HAS_CUDA
void bench_on_gpu(const row_set* /*set*/) { require_cuda(); }
void launch_for_conflicts() { require_cuda(); }
#endif

namespace {

void run_ragged_bench(bool gpu, std::span<char*> paths) {
  constexpr std::size_t count = 2'000'000;
  const auto run = [&](std::string_view name, const row_set* set) {
    fmt::print("{:<22}", name);
    gpu ? bench_on_gpu(set) : bench_on_cpu(set);
    std::fflush(stdout);
  };
  fmt::print("{}; the copy in GB/s, and the rest as shares of its speed\n\n",
             gpu ? gpu_name() : processor_name());
  run("rows", nullptr);
  for (const auto& [name, kind] : {std::pair{"48 to 80", lengths::even},
                                   {"log-normal", lengths::log_normal},
                                   {"1 in 2,000 is 100x", lengths::few_long}}) {
    const row_set set = generated_rows(kind, count);
    run(name, &set);
  }
  for (const char* path : paths) {
    const row_set set = repeated_rows(path);
    run(std::filesystem::path(path).filename().string(), &set);
  }
}

}  // namespace
}  // namespace interlane::bench

int main(int argc, char** argv) try {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "conflicts") {
    interlane::bench::launch_for_conflicts();
  } else if (mode == "cpu" || mode == "cuda") {
    interlane::bench::run_ragged_bench(mode == "cuda", {argv + 2, argv + argc});
  } else {
    std::fprintf(stderr, "usage: ragged_bench cpu|cuda [FILE...], or ragged_bench conflicts\n");
    return 2;
  }
  return 0;
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
