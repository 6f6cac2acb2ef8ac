#pragma once

#include <memory>

#include "base/lazy.hpp"
#include "convert/cpu/engine.hpp"
#include "convert/cuda/backend.hpp"
#include "convert/routes.hpp"

namespace interlane::detail {

class staged_plan;

/// Follows routes between two views, on whichever processors can reach them. It checks nothing, and
/// builds each engine on its first use.
class converter {
 public:
  explicit converter(routing routes);
  ~converter();

  const routing& routes() const { return routes_; }

  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) const;

  /// The engine for routes that change no value.
  const cpu::engine& on_host() const;

 private:
  routing routes_;
  lazy<cpu::engine> on_host_;
  lazy<staged_plan> changing_on_host_;
  lazy<std::unique_ptr<const cuda::backend>> with_gpu_;
};

}  // namespace interlane::detail
