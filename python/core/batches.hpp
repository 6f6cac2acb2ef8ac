#pragma once

#include <nanobind/stl/unique_ptr.h>

#include <optional>
#include <utility>

#include "binding.hpp"
#include "interlane/io/reader.hpp"

namespace interlane::python {

class batch_source {
 public:
  /// `owners` keep alive the memory that is read.
  batch_source(batch_reader batches, int gpu, nb::object owners = {})
      : owners_(std::move(owners)), batches_(std::move(batches)), gpu_(gpu) {}
  batch_source(const batch_source&) = delete;
  batch_source& operator=(const batch_source&) = delete;
  ~batch_source();

  /// As hand_over() gives it, or None after the last.
  nb::object next();

 private:
  nb::object owners_;
  std::optional<batch_reader> batches_;
  int gpu_;
};

}  // namespace interlane::python
