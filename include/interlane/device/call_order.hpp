#pragma once

// The GPU and the stream of a typed call, which its containers decide where the caller does not.

#include <span>
#include <type_traits>

#include "interlane/device/cuda_memory.hpp"
#include "interlane/device/gpu_scope.hpp"
#include "interlane/view/address.hpp"
#include "interlane/view/typed.hpp"

namespace interlane::detail {

/// The stream that a container on the GPU was made on. Other records have none.
template <class Records>
optional_stream own_stream([[maybe_unused]] const Records& records) {
  if constexpr (requires { optional_stream(records.stream()); }) {
    return records.stream();
  } else {
    return {};
  }
}

/// An empty container may have memory, and an empty slice may lie past its end.
template <class T, class Layout>
const void* address_in(const view<T, Layout>& records) {
  using map = mapping<std::remove_const_t<T>, Layout>;
  const auto& parts = parts_of(records);
  if (records.empty()) return parts.bases.pointers[0];
  return first_leaf(map::place(parts.bases, parts.first / map::width, parts.first % map::width));
}

/// The GPU of the records' memory, or while they have none, that of their stream.
template <class Records>
int gpu_holding(const Records& records) {
  if constexpr (typed_records<const Records>) {
    const auto all = view_in(records);
    if (all.device() == device::cpu || !has_several_gpus()) return any_gpu;
    const int gpu = gpu_of_memory(address_in(all));
    return gpu == any_gpu ? gpu_of_stream(own_stream(records).value_or(nullptr)) : gpu;
  } else {
    return gpu_of_records(records);
  }
}

template <class Records>
device device_holding(const Records& records) {
  if constexpr (typed_records<const Records>) {
    return view_in(records).device();
  } else {
    return dynamic_view(records).device();
  }
}

struct call_operand {
  device where = device::cpu;
  int gpu = any_gpu;
  optional_stream stream = {};
};

template <class Records>
call_operand operand_of(const Records& records, cuda_stream given) {
  call_operand made{device_holding(records), gpu_holding(records), own_stream(records)};
  // On a named stream, views of one vector may work side by side.
  if (given == nullptr && vector_stream_of(records) != nullptr)
    made.stream = vector_stream_of(records);
  return made;
}

inline call_operand operand_of(const call_operand& described, cuda_stream /*given*/) {
  return described;
}

/// While it lives, the first GPU that holds an operand is current, and stream() follows the work on
/// the operands' streams. Unless a stream is given, an operand on the GPU that has none counts as
/// on the default stream, where its other work runs.
class ordered_call {
 public:
  ordered_call(cuda_stream given, std::span<const call_operand> operands);
  ordered_call(const ordered_call&) = delete;
  ordered_call& operator=(const ordered_call&) = delete;
  ~ordered_call();

  /// The given one, or else the first of the operands' own.
  cuda_stream stream() const { return stream_; }

  /// Makes the operands' streams follow the work on stream(). It does not allocate.
  void hand_back();

 private:
  optional_stream stream_of(const call_operand& operand) const;

  std::span<const call_operand> operands_;
  int gpu_;
  gpu_scope scope_;
  bool spans_gpus_;
  cuda_stream stream_;
  bool follows_default_stream_;
  cuda_stream outer_unnamed_;
  stream_orderer streams_;
};

/// Calls `work(stream)` in an ordered_call. Each operand is records or a call_operand.
template <class Work, class... Operands>
void on_streams_of(cuda_stream given, const Work& work, const Operands&... each) {
  const call_operand operands[] = {operand_of(each, given)...};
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
