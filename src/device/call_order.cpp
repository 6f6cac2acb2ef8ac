#include "interlane/device/call_order.hpp"

#include <algorithm>

#include "device/cuda.hpp"

namespace interlane::detail {
namespace {

/// The stream that the running call took from a container, since its caller named none.
thread_local cuda_stream unnamed_stream = nullptr;

int first_gpu(std::span<const call_operand> operands) {
  const auto found = std::ranges::find_if(
      operands, [](const call_operand& operand) { return operand.gpu != any_gpu; });
  return found == operands.end() ? any_gpu : found->gpu;
}

bool is_elsewhere(const call_operand& operand, int gpu) {
  return operand.gpu != any_gpu && operand.gpu != gpu;
}

}  // namespace

bool is_named(cuda_stream stream) { return stream != nullptr && stream != unnamed_stream; }

ordered_call::ordered_call(cuda_stream given, std::span<const call_operand> operands)
    : operands_(operands),
      gpu_(first_gpu(operands)),
      scope_(gpu_),
      stream_(given),
      outer_unnamed_(unnamed_stream) {
  for (const call_operand& operand : operands) {
    if (stream_ == nullptr && !is_elsewhere(operand, gpu_))
      stream_ = operand.stream.value_or(nullptr);
  }
  for (const call_operand& operand : operands) {
    if (needs_order(operand)) streams_.order(*operand.stream, stream_);
    if (operand.stream && is_elsewhere(operand, gpu_)) {
      // A call between GPUs has finished on return, so there is nothing to hand back.
      const gpu_scope there(operand.gpu);
      synchronize(*operand.stream);
    }
  }
  if (given == nullptr) unnamed_stream = stream_;
}

ordered_call::~ordered_call() { unnamed_stream = outer_unnamed_; }

bool ordered_call::needs_order(const call_operand& operand) const {
  return operand.stream && *operand.stream != stream_ && !is_elsewhere(operand, gpu_);
}

void ordered_call::hand_back() {
  for (const call_operand& operand : operands_) {
    if (needs_order(operand)) streams_.order(stream_, *operand.stream);
  }
}

}  // namespace interlane::detail
