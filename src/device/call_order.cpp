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

cuda_stream first_stream(std::span<const call_operand> operands, int gpu) {
  for (const call_operand& operand : operands) {
    if (operand.stream.value_or(nullptr) != nullptr && !is_elsewhere(operand, gpu))
      return *operand.stream;
  }
  return nullptr;
}

bool lacks_stream(const call_operand& operand) {
  return operand.where == device::cuda && !operand.stream;
}

}  // namespace

bool is_named(cuda_stream stream) { return stream != nullptr && stream != unnamed_stream; }

ordered_call::ordered_call(cuda_stream given, std::span<const call_operand> operands)
    : operands_(operands),
      gpu_(first_gpu(operands)),
      scope_(gpu_, given),
      spans_gpus_(std::ranges::any_of(
          operands, [this](const call_operand& operand) { return is_elsewhere(operand, gpu_); })),
      stream_(given != nullptr ? given : first_stream(operands, gpu_)),
      // A graph runs when it is launched, and cannot be ordered against the default stream.
      follows_default_stream_(given == nullptr && std::ranges::any_of(operands, lacks_stream) &&
                              (stream_ == nullptr || !is_being_captured(stream_))),
      outer_unnamed_(unnamed_stream) {
  for (const call_operand& operand : operands) {
    const optional_stream earlier = stream_of(operand);
    if (!earlier) continue;
    if (spans_gpus_) {
      const gpu_scope there(operand.gpu);
      synchronize(*earlier);
    } else if (*earlier != stream_) {
      streams_.order(*earlier, stream_);
    }
  }
  if (given == nullptr) unnamed_stream = stream_;
}

ordered_call::~ordered_call() { unnamed_stream = outer_unnamed_; }

optional_stream ordered_call::stream_of(const call_operand& operand) const {
  return follows_default_stream_ && lacks_stream(operand) ? optional_stream(nullptr)
                                                          : operand.stream;
}

void ordered_call::hand_back() {
  if (spans_gpus_) return;  // Such a call has finished on return.
  for (const call_operand& operand : operands_) {
    const optional_stream later = stream_of(operand);
    if (later && *later != stream_) streams_.order(stream_, *later);
  }
}

}  // namespace interlane::detail
