#pragma once

#include <memory>

#include "convert/staging.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::detail::cuda {

/// Carries out a plan when either side lies on the GPU. The views have been checked against it.
class backend {
 public:
  virtual ~backend() = default;
  virtual void run(const dynamic_view& from, const dynamic_view& to,
                   const convert_options& options) const = 0;
};

std::unique_ptr<const backend> make_backend(const routing& routes);

/// Changes the first `count` records of a chunk in place. It was laid out for just that many.
void change_on_gpu(const staging& steps, const records& chunk, std::size_t count,
                   cuda_stream stream);

}  // namespace interlane::detail::cuda
