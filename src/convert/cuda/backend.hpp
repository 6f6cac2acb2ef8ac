#pragma once

#include <memory>

#include "convert/routes.hpp"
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

}  // namespace interlane::detail::cuda
