#pragma once

#include <memory>

#include "convert/routes.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::detail::cuda {

/// Carries out a plan when either side lies on the GPU. The views have been checked against it.
class backend {
 public:
  virtual ~backend() = default;

  /// These two are as in `converter`. Unless it `checks`, run() neither waits nor returns false.
  virtual bool run(const dynamic_view& from, const dynamic_view& to, const convert_options& options,
                   bool checks) const = 0;
  /// For a source on the GPU.
  virtual bool fits(const dynamic_view& from, const convert_options& options) const = 0;
};

std::unique_ptr<const backend> make_backend(const routing& routes);

}  // namespace interlane::detail::cuda
