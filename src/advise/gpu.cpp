#include "advise/gpu.hpp"

#include <algorithm>
#include <climits>

#include "advise/kernel_source.hpp"
#include "advise/nvrtc.hpp"
#include "base/interruption.hpp"
#include "device/cuda_driver.hpp"
#include "device/cuda_runtime.hpp"
#include "device/threads.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane {
namespace detail {
namespace {

/// The kernels of some trials, compiled on every core and loaded.
class trial_kernels {
 public:
  explicit trial_kernels(std::span<const trial> trials) {
    require_cuda();
    check_cuda(cudaSetDevice(current_gpu()), "start CUDA on this thread");
    const int capability = gpu_capability();
    const std::size_t share =
        std::min(most_in_module, divide_up<std::size_t>(trials.size(), available_threads()));
    std::vector<std::string> images(divide_up(trials.size(), share));
    run_chunks(available_threads(), trials.size(), share,
               [&](std::size_t first, std::size_t count) {
                 poll_interruption();
                 images[first / share] =
                     compile_cuda(kernel_source(trials.subspan(first, count)), capability);
               });
    modules_.reserve(images.size());
    for (const std::string& image : images) {
      CUmodule loaded = nullptr;
      check_cuda(driver().load_module(&loaded, image.data()), "load a compiled kernel");
      modules_.emplace_back(loaded, driver().unload_module);
    }
    for (std::size_t i = 0; i < trials.size(); ++i) {
      kernels_.push_back({find(i / share, fmt::format("trial_{}", i % share)),
                          divide_up(trials[i].count, trials[i].kernel.stride)});
    }
  }

  void fill(std::byte* block, std::size_t words, cuda_stream stream) const {
    launch({find(0, "fill"), words}, block, words, stream);
  }

  void run(std::size_t number, std::byte* block, cuda_stream stream) const {
    launch(kernels_[number], block, ULLONG_MAX, stream);
  }

 private:
  static constexpr std::size_t most_in_module = 16;

  struct kernel {
    CUfunction function;
    std::size_t threads;
  };

  CUfunction find(std::size_t module, const std::string& name) const {
    CUfunction function = nullptr;
    check_cuda(driver().find_function(&function, modules_[module].get(), name.c_str()),
               "find a compiled kernel");
    return function;
  }

  static void launch(const kernel& each, std::byte* block, unsigned long long number,
                     cuda_stream stream) {
    void* arguments[] = {static_cast<void*>(&block), &number};
    // The memory for 2^31 blocks of threads would not have been allocated.
    const auto blocks = static_cast<unsigned>(divide_up(each.threads, block_threads));
    check_cuda(driver().launch(each.function, blocks, 1, 1, block_threads, 1, 1, 0, stream,
                               arguments, nullptr),
               "launch a kernel");
  }

  std::vector<std::unique_ptr<CUmod_st, decltype(cuda_driver::unload_module)>> modules_;
  std::vector<kernel> kernels_;
};

}  // namespace

gpu_facts describe_gpu() {
  require_cuda();
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, current_gpu()), "describe the GPU");
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "describe the GPU");
  const auto multiprocessors = static_cast<std::size_t>(device.multiProcessorCount);
  return {device.name, multiprocessors, multiprocessors * device.maxThreadsPerMultiProcessor,
          static_cast<std::size_t>(device.l2CacheSize), free};
}

std::string gpu_name() {
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) require_cuda();
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, current_gpu()), "describe the GPU");
  return device.name;
}

std::vector<timing> measure_trials(std::span<const trial> trials, unsigned rounds) {
  if (trials.empty()) return {};
  std::size_t bytes = 0;
  std::size_t alignment = 1;
  for (const trial& each : trials) {
    bytes = std::max(bytes, round_up<std::size_t>(each.shape->block_bytes(each.count), 8));
    alignment = std::max(alignment, each.shape->block_alignment());
  }
  // Every layout reads the same random bytes as its own.
  const std::shared_ptr<std::byte> block = allocate_on_stream(bytes, alignment, std::nullopt);
  const trial_kernels kernels(trials);
  const owned_stream stream = make_stream();
  kernels.fill(block.get(), bytes / 8, stream.get());
  std::vector<contender> contenders;
  contenders.reserve(trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i) {
    contenders.push_back({[&, i] { kernels.run(i, block.get(), stream.get()); }});
  }
  return time_in_turns(contenders, {.clock = gpu_stopwatch(stream.get()), .rounds = rounds});
}

void run_trial(const trial& each, std::byte* block) {
  const trial_kernels kernels(std::span(&each, 1));
  kernels.run(0, block, nullptr);
  synchronize(nullptr);
}

}  // namespace detail

stopwatch gpu_stopwatch(cuda_stream stream) {
  using namespace detail;
  require_cuda();
  const std::shared_ptr<CUevent_st> start = make_event(cudaEventDefault);
  const std::shared_ptr<CUevent_st> stop = make_event(cudaEventDefault);
  return [=](const std::function<void()>& call, std::size_t repeats) {
    check_cuda(cudaEventRecord(start.get(), stream), "record a CUDA event");
    for (std::size_t i = 0; i < repeats; ++i) call();
    check_cuda(cudaEventRecord(stop.get(), stream), "record a CUDA event");
    synchronize(stream);
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "time the GPU");
    return 1000.0 * milliseconds;
  };
}

}  // namespace interlane
