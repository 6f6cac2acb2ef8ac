#include "pretend_gpus.hpp"

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "device/cuda_driver.hpp"

namespace interlane::test {
namespace {

constexpr int gpu_count = 5;

thread_local int current = 0;
thread_local int next_context = 0;  // The GPU of the context that the driver last gave out.
thread_local std::vector<int> pushed;
std::atomic<unsigned> touched = 0;

std::mutex owners_mutex;
/// The GPU of each block of memory, stream and event, by its address.
std::map<std::uintptr_t, int, std::greater<>> owners;

void touch() { touched |= 1U << current; }

/// Whatever started inside the new resource has been freed.
void own(const void* resource, std::size_t bytes = 1) {
  const auto start = reinterpret_cast<std::uintptr_t>(resource);
  const std::scoped_lock lock(owners_mutex);
  owners.erase(owners.lower_bound(start + bytes - 1), owners.lower_bound(start - 1));
  owners[start] = current;
}

int owner_of(const void* address) {
  const std::scoped_lock lock(owners_mutex);
  const auto found = owners.lower_bound(reinterpret_cast<std::uintptr_t>(address));
  return found == owners.end() ? 0 : found->second;
}

bool is_here(cudaStream_t stream) { return stream == nullptr || owner_of(stream) == current; }

cudaError_t kernel_fault() {
  return current == gpu_too_old                 ? cudaErrorNoKernelImageForDevice
         : current == gpu_newer_than_its_driver ? cudaErrorUnsupportedPtxVersion
                                                : cudaSuccess;
}

cudaError_t launch_fault(cudaStream_t stream) {
  return is_here(stream) ? kernel_fault() : cudaErrorInvalidResourceHandle;
}

std::optional<int> pretended(cudaDeviceAttr which, int gpu) {
  if (which == cudaDevAttrMemoryPoolsSupported && gpu == gpu_without_pools) return 0;
  if (gpu != gpu_too_old && gpu != gpu_newer_than_its_driver) return std::nullopt;
  if (which == cudaDevAttrComputeCapabilityMajor) return gpu == gpu_too_old ? 7 : 19;
  if (which == cudaDevAttrComputeCapabilityMinor) return 0;
  return std::nullopt;
}

}  // namespace

void pretend_in_the_driver() {
  auto& cuda = const_cast<detail::cuda_driver&>(detail::driver());
  static const detail::cuda_driver real = cuda;
  cuda.find_device = [](CUdevice* found, int index) {
    next_context = index;
    return real.find_device(found, 0);
  };
  cuda.context_of_stream = [](CUstream stream, CUcontext* found) {
    next_context = owner_of(stream);
    return real.context_of_stream(stream, found);
  };
  cuda.push_context = [](CUcontext context) {
    pushed.push_back(std::exchange(current, next_context));
    return real.push_context(context);
  };
  cuda.pop_context = [](CUcontext* context) {
    current = pushed.back();
    pushed.pop_back();
    return real.pop_context(context);
  };
  cuda.describe_pointer = [](unsigned count, CUpointer_attribute* asked, void** answers,
                             CUdeviceptr address) {
    const CUresult status = real.describe_pointer(count, asked, answers, address);
    for (unsigned i = 0; i < count; ++i) {
      if (asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *static_cast<int*>(answers[i]) = owner_of(reinterpret_cast<void*>(address));
    }
    return status;
  };
}

std::string take_touched_gpus() {
  std::string gpus;
  const unsigned bits = touched.exchange(0);
  for (int gpu = 0; gpu < gpu_count; ++gpu) {
    if ((bits >> gpu & 1) != 0) gpus += std::to_string(gpu);
  }
  return gpus;
}

// The same for Python's ctypes, with a bit for each GPU.
extern "C" void interlane_pretend_in_the_driver() { pretend_in_the_driver(); }
extern "C" unsigned interlane_take_touched_gpus() { return touched.exchange(0); }

// With --wrap=name, the linker sends calls of `name` to `__wrap_name`, and calls of `__real_name`
// to `name`. CMakeLists.txt finds the names in this file.

#define INTERLANE_WRAP(name, parameters)           \
  extern "C" cudaError_t __real_##name parameters; \
  extern "C" cudaError_t __wrap_##name parameters

/// A call that needs a context on the current GPU, and fails with `fault` unless that is success.
#define INTERLANE_WORKS(name, parameters, arguments, fault)            \
  INTERLANE_WRAP(name, parameters) {                                   \
    touch();                                                           \
    const cudaError_t refusal = fault;                                 \
    return refusal != cudaSuccess ? refusal : __real_##name arguments; \
  }

/// One that gives the current GPU a resource of this many bytes, in its parameter `made`.
#define INTERLANE_MAKES(name, parameters, arguments, bytes, is_refused) \
  INTERLANE_WRAP(name, parameters) {                                    \
    touch();                                                            \
    if (is_refused) return cudaErrorNotSupported;                       \
    const cudaError_t status = __real_##name arguments;                 \
    if (status == cudaSuccess) own(*made, bytes);                       \
    return status;                                                      \
  }

INTERLANE_WRAP(cudaGetDeviceCount, (int* count)) {
  const cudaError_t status = __real_cudaGetDeviceCount(count);
  if (status == cudaSuccess && *count > 0) *count = gpu_count;
  return status;
}

INTERLANE_WRAP(cudaGetDevice, (int* gpu)) {
  *gpu = current;
  return cudaSuccess;
}

INTERLANE_WRAP(cudaSetDevice, (int gpu)) {
  current = gpu;
  touch();
  return __real_cudaSetDevice(0);
}

INTERLANE_WRAP(cudaInitDevice, (int gpu, unsigned device_flags, unsigned flags)) {
  touched |= 1U << gpu;
  return __real_cudaInitDevice(0, device_flags, flags);
}

INTERLANE_WRAP(cudaDeviceGetAttribute, (int* value, cudaDeviceAttr which, int gpu)) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, which, 0);
  *value = pretended(which, gpu).value_or(*value);
  return status;
}

// The library tells contexts apart by their default streams.
INTERLANE_WRAP(cudaStreamGetId, (cudaStream_t stream, unsigned long long* id)) {
  touch();
  const cudaError_t status = __real_cudaStreamGetId(stream, id);
  *id = *id * gpu_count + current;
  return status;
}

INTERLANE_WRAP(cudaMemPoolCreate, (cudaMemPool_t * made, const cudaMemPoolProps* properties)) {
  touch();
  if (current == gpu_without_pools) return cudaErrorNotSupported;
  cudaMemPoolProps on_the_real_one = *properties;
  on_the_real_one.location.id = 0;
  return __real_cudaMemPoolCreate(made, &on_the_real_one);
}

INTERLANE_MAKES(cudaMalloc, (void** made, std::size_t bytes), (made, bytes), bytes, false)
INTERLANE_MAKES(cudaMallocHost, (void** made, std::size_t bytes), (made, bytes), bytes, false)
INTERLANE_MAKES(cudaMallocAsync, (void** made, std::size_t bytes, cudaStream_t stream),
                (made, bytes, stream), bytes, current == gpu_without_pools || !is_here(stream))
INTERLANE_MAKES(cudaMallocFromPoolAsync,
                (void** made, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream),
                (made, bytes, pool, stream), bytes, !is_here(stream))
INTERLANE_MAKES(cudaStreamCreateWithFlags, (cudaStream_t * made, unsigned flags), (made, flags), 1,
                false)
INTERLANE_MAKES(cudaEventCreateWithFlags, (cudaEvent_t * made, unsigned flags), (made, flags), 1,
                false)

INTERLANE_WORKS(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), (event, stream),
                owner_of(event) == (stream == nullptr ? current : owner_of(stream))
                    ? cudaSuccess
                    : cudaErrorInvalidResourceHandle)
INTERLANE_WORKS(cudaFuncGetAttributes, (cudaFuncAttributes * found, const void* kernel),
                (found, kernel), kernel_fault())
INTERLANE_WORKS(cudaLaunchKernel,
                (const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared,
                 cudaStream_t stream),
                (kernel, grid, block, arguments, shared, stream), launch_fault(stream))
INTERLANE_WORKS(cudaLaunchKernelExC,
                (const cudaLaunchConfig_t* launch, const void* kernel, void** arguments),
                (launch, kernel, arguments), launch_fault(launch->stream))
// What <<<>>> calls first.
INTERLANE_WORKS(__cudaPushCallConfiguration,
                (dim3 grid, dim3 block, std::size_t shared, cudaStream_t stream),
                (grid, block, shared, stream), launch_fault(stream))
INTERLANE_WORKS(cudaMemcpyAsync,
                (void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                 cudaStream_t stream),
                (to, from, bytes, kind, stream), cudaSuccess)
INTERLANE_WORKS(cudaMemsetAsync, (void* start, int value, std::size_t bytes, cudaStream_t stream),
                (start, value, bytes, stream), cudaSuccess)
INTERLANE_WORKS(cudaPointerGetAttributes, (cudaPointerAttributes * found, const void* address),
                (found, address), cudaSuccess)
INTERLANE_WORKS(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
                (stream, event, flags), cudaSuccess)
INTERLANE_WORKS(cudaStreamSynchronize, (cudaStream_t stream), (stream), cudaSuccess)
INTERLANE_WORKS(cudaEventSynchronize, (cudaEvent_t event), (event), cudaSuccess)
INTERLANE_WORKS(cudaDeviceSynchronize, (), (), cudaSuccess)
INTERLANE_WORKS(cudaFree, (void* block), (block), cudaSuccess)
INTERLANE_WORKS(cudaFreeHost, (void* block), (block), cudaSuccess)
INTERLANE_WORKS(cudaFreeAsync, (void* block, cudaStream_t stream), (block, stream), cudaSuccess)
INTERLANE_WORKS(cudaEventDestroy, (cudaEvent_t event), (event), cudaSuccess)
INTERLANE_WORKS(cudaStreamDestroy, (cudaStream_t stream), (stream), cudaSuccess)

}  // namespace interlane::test
