#include "interlane/device/streams.hpp"

#include "device/cuda_driver.hpp"
#include "device/cuda_runtime.hpp"

namespace interlane {

using detail::check_cuda;

namespace {

/// From CUDA 12.5 on, an event can stand for the work of all streams. Returns whether it does.
bool record_all_work(cudaEvent_t event) {
  const detail::cuda_driver& cuda = detail::driver();
  CUcontext context = nullptr;
  return cuda.record_all_work != nullptr && cuda.current_context(&context) == CUDA_SUCCESS &&
         cuda.record_all_work(context, event) == CUDA_SUCCESS;
}

}  // namespace

void synchronize(cuda_stream stream) {
  check_cuda(cudaStreamSynchronize(stream), "finish the work on the GPU");
}

void order_streams(cuda_stream earlier, cuda_stream later) {
  detail::stream_orderer().order(earlier, later);
}

void follow_all_work(cuda_stream stream) {
  // Freeing memory comes here, and so must get by without an event.
  cudaEvent_t event = nullptr;
  const bool has_event = cudaEventCreateWithFlags(&event, cudaEventDisableTiming) == cudaSuccess;
  if (!has_event) detail::forget_cuda_error();
  const detail::owned_event reached(has_event ? event : nullptr);
  if (!has_event || !record_all_work(event)) return detail::wait_unless_ordered(std::nullopt);
  check_cuda(cudaStreamWaitEvent(stream, reached.get()), "order two CUDA streams");
}

stream_point::stream_point(cuda_stream stream) : is_on_default_stream_(stream == nullptr) {
  const detail::resource_home home;
  gpu_ = home.gpu();
  event_.reset(detail::make_event().release(),
               [home](cudaEvent_t event) { home.release([event] { cudaEventDestroy(event); }); });
  check_cuda(cudaEventRecord(event_.get(), stream), "record a CUDA event");
}

void stream_point::precede(cuda_stream later) const {
  // Any other handle may belong to a new stream by now.
  if (is_on_default_stream_ && later == nullptr && !detail::has_several_gpus()) return;
  if (event_) check_cuda(cudaStreamWaitEvent(later, event_.get()), "order two CUDA streams");
}

void stream_point::wait() const {
  const gpu_scope scope(gpu_);
  if (event_) check_cuda(cudaEventSynchronize(event_.get()), "finish the work on the GPU");
}

}  // namespace interlane
