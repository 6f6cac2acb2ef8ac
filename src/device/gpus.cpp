// Which GPUs there are, whether our kernels run on them, and which one holds what.

#include <algorithm>
#include <array>
#include <atomic>

#include "base/fail.hpp"
#include "device/cuda_driver.hpp"
#include "device/cuda_runtime.hpp"
#include "device/machine_code.hpp"

namespace interlane {
namespace detail {
namespace {

/// 0 if CUDA fails. The number is kept, since a short conversion asks for it several times.
int known_gpus() {
  static std::atomic<int> known = 0;
  int count = known.load(std::memory_order_relaxed);
  if (count > 0) return count;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return known = count;
  forget_cuda_error();
  return 0;
}

/// Throws device_error, saying what is missing, if there is none.
int count_gpus() {
  int count = known_gpus();
  if (count > 0) return count;
  const cudaError_t status = cudaGetDeviceCount(&count);
  forget_cuda_error();
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0) fail<device_error>("cannot use CUDA: no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver) {
    fail<device_error>(
        "cannot use CUDA: the NVIDIA driver supports CUDA {}.{}, but interlane was built with {}; "
        "update the driver",
        version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
  }
  check_cuda(status == cudaSuccess ? cudaErrorNoDevice : status, "use CUDA");
  return 0;
}

const cuda_driver& loaded_driver() {
  // Never destroyed, since a static container may be freed later. Not const, so that tests can
  // stand in for the driver.
  static auto* const loaded = new cuda_driver;
  return *loaded;
}

/// Machine code runs on its own compute capability, and on later ones with the same first number.
bool has_machine_code(int capability) {
  return std::ranges::any_of(machine_code_capabilities, [&](int code) {
    return code / 10 == capability / 10 && code <= capability;
  });
}

/// Without machine code the driver must compile a kernel, and only trying that tells if it can.
void check_kernels_run(int gpu) {
  const int capability = gpu_capability();
  if (has_machine_code(capability)) return;
  const cudaError_t status = load_empty_kernel();
  if (status == cudaSuccess) return;
  forget_cuda_error();
  const bool is_missing =
      status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction;
  const bool is_too_new =
      status == cudaErrorUnsupportedPtxVersion || status == cudaErrorCallRequiresNewerDriver;
  if (!is_missing && !is_too_new) check_cuda(status, "use CUDA");
  fail<device_error>(
      "cannot use CUDA: GPU {} has compute capability {}.{}, for which this build of interlane has "
      "no machine code{}; {}build it with CUDAARCHS={} and an nvcc that knows that GPU",
      gpu, capability / 10, capability % 10,
      is_too_new ? ", and the driver is too old to compile its kernels" : "",
      is_too_new ? "update the driver, or " : "", capability);
}

}  // namespace

const cuda_driver& driver() {
  count_gpus();
  return loaded_driver();
}

int gpu_attribute(cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, current_gpu()), "describe the GPU");
  return value;
}

int gpu_capability() {
  return 10 * gpu_attribute(cudaDevAttrComputeCapabilityMajor) +
         gpu_attribute(cudaDevAttrComputeCapabilityMinor);
}

std::size_t cuda_warp_size() { return gpu_attribute(cudaDevAttrWarpSize); }

bool has_several_gpus() { return known_gpus() > 1; }

memory_place locate_memory(const void* address) {
  const cuda_driver& cuda = driver();
  if (address == nullptr) return {memory_kind::ordinary, any_gpu};
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned is_managed = 0;
  int gpu = any_gpu;
  void* answers[] = {&type, &is_managed, &gpu};
  check_cuda(cuda.describe_pointer(3, asked, answers, reinterpret_cast<CUdeviceptr>(address)),
             "look up a pointer");
  if (is_managed != 0) return {memory_kind::managed, gpu};
  if (type == CU_MEMORYTYPE_HOST) return {memory_kind::pinned, gpu};
  if (type == CU_MEMORYTYPE_DEVICE) return {memory_kind::gpu, gpu};
  return {memory_kind::ordinary, any_gpu};
}

unsigned long long allocation_id(const void* address) noexcept {
  CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  unsigned long long id = 0;
  void* answer = &id;
  try {
    driver().describe_pointer(1, &asked, &answer, reinterpret_cast<CUdeviceptr>(address));
  } catch (const std::exception&) {
    return 0;
  }
  return id;
}

int gpu_of_memory(const void* address) {
  if (!has_several_gpus()) return any_gpu;
  const memory_place place = locate_memory(address);
  return place.kind == memory_kind::gpu ? place.gpu : any_gpu;
}

int gpu_of_stream(cuda_stream stream) {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread ||
      !has_several_gpus()) {
    return any_gpu;
  }
  const cuda_driver& cuda = driver();
  CUcontext context = nullptr;
  check_cuda(cuda.context_of_stream(stream, &context), "find the GPU of a stream");
  check_cuda(cuda.push_context(context), "find the GPU of a stream");
  int index = any_gpu;
  cudaGetDevice(&index);
  cuda.pop_context(nullptr);
  return index;
}

}  // namespace detail

using detail::check_cuda;

void require_cuda() {
  static std::array<std::atomic<bool>, 64> is_checked;
  const auto gpu = static_cast<std::size_t>(current_gpu());
  if (gpu < is_checked.size() && is_checked[gpu]) return;
  detail::check_kernels_run(static_cast<int>(gpu));
  if (gpu < is_checked.size()) is_checked[gpu] = true;
}

int current_gpu() {
  detail::count_gpus();
  int index = 0;
  check_cuda(cudaGetDevice(&index), "find the current CUDA device");
  return index;
}

std::optional<int> gpu_of(const void* address) {
  const detail::memory_place place = detail::locate_memory(address);
  if (place.kind == detail::memory_kind::ordinary) return std::nullopt;
  return place.gpu;
}

// Going back with cudaSetDevice() would make a context on the GPU that was current, which in a new
// thread is GPU 0. The driver's stack of contexts goes back to none.
void gpu_scope::enter(int index) {
  if (current_gpu() == index) return;
  if (const int count = detail::count_gpus(); index < 0 || index >= count)
    detail::fail("there is no GPU {}: this machine shows {}", index, count);
  // The runtime keeps the context from here on.
  check_cuda(cudaInitDevice(index, 0, 0), "start CUDA on a GPU");
  const detail::cuda_driver& cuda = detail::driver();
  CUdevice gpu = 0;
  CUcontext context = nullptr;
  check_cuda(cuda.find_device(&gpu, index), "choose the CUDA device");
  check_cuda(cuda.retain_context(&context, gpu), "choose the CUDA device");
  const CUresult status = cuda.push_context(context);
  cuda.release_context(gpu);
  check_cuda(status, "choose the CUDA device");
  entered_ = true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): enter() has loaded the driver
void gpu_scope::leave() noexcept { detail::loaded_driver().pop_context(nullptr); }

std::string cuda_unavailable_reason() {
  try {
    require_cuda();
    return {};
  } catch (const device_error& fault) {
    return fault.what();
  }
}

bool cuda_available() { return cuda_unavailable_reason().empty(); }

}  // namespace interlane
