#pragma once

// The GPU and the stream of a typed call, which its containers decide where the caller does not.

#include <span>
#include <type_traits>

#include "interlane/device/cuda_memory.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/view/typed.hpp"

namespace interlane::detail {

/// The stream that a container on the GPU was made on, or else `fallback`. Other records have none.
template <class Records>
optional_stream own_stream([[maybe_unused]] const Records& records,
                           [[maybe_unused]] optional_stream fallback = {}) {
  if constexpr (requires { optional_stream(records.stream()); }) {
    return records.stream() ? records.stream() : fallback;
  } else {
    return {};
  }
}

/// The GPU of the records' memory, or while they have none, that of their stream.
template <class Records>
int gpu_holding(const Records& records) {
  if constexpr (typed_records<const Records>) {
    if (view_in(records).device() == device::cpu || !has_several_gpus()) return any_gpu;
    const int gpu = gpu_of_records(as_dynamic(records));
    return gpu == any_gpu ? gpu_of_stream(own_stream(records).value_or(nullptr)) : gpu;
  } else {
    return gpu_of_records(records);
  }
}

struct call_operand {
  optional_stream stream;
  int gpu;
};

/// While it lives, the first GPU that holds an operand is current, and stream() follows the work on
/// the operands' own streams.
class ordered_call {
 public:
  ordered_call(cuda_stream given, std::span<const call_operand> operands);
  ordered_call(const ordered_call&) = delete;
  ordered_call& operator=(const ordered_call&) = delete;
  ~ordered_call();

  /// The given one, or else the first of the operands' own.
  cuda_stream stream() const { return stream_; }

  /// Makes the operands' own streams follow the work on stream(). It does not allocate.
  void hand_back();

 private:
  bool needs_order(const call_operand& operand) const;

  std::span<const call_operand> operands_;
  int gpu_;
  gpu_scope scope_;
  cuda_stream stream_;
  cuda_stream outer_unnamed_;
  stream_orderer streams_;
};

/// Calls `work(stream)` in an ordered_call. Unless a stream is given, a container without its own
/// counts as on the default stream, where its other work runs.
template <class Work, class... Records>
void on_streams_of(cuda_stream given, const Work& work, const Records&... records) {
  const optional_stream fallback = given == nullptr ? optional_stream(given) : std::nullopt;
  const call_operand operands[] = {{own_stream(records, fallback), gpu_holding(records)}...};
  ordered_call call(given, operands);
  try {
    work(call.stream());
  } catch (...) {
    call.hand_back();  // What it did queue may still read the containers.
    throw;
  }
  call.hand_back();
}

}  // namespace interlane::detail
