#pragma once

#include <array>

#include "device/cuda.hpp"

namespace interlane::detail {

/// Orders a call that names no stream against the streams of the device_vectors that its views come
/// from: the call follows their work, and they follow the call once this object ends. The views'
/// GPU must be current.
class vector_streams {
 public:
  explicit vector_streams(cuda_stream call) : call_(call) {}
  vector_streams(const vector_streams&) = delete;
  vector_streams& operator=(const vector_streams&) = delete;
  ~vector_streams();

  void follow(const dynamic_view& view);

 private:
  cuda_stream call_;
  /// No call has more than three views. Unused entries are null.
  std::array<cuda_stream, 3> followed_ = {};
  stream_orderer streams_;
};

/// Waits for the work on the stream of the device_vector that a view comes from, if it has one and
/// the call on `stream` names none.
void await_vector_stream(const dynamic_view& view, cuda_stream stream);

}  // namespace interlane::detail
