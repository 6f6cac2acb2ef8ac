#pragma once

#include <optional>

#include "convert/cpu/engine.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::detail {

/// A plan between a caller's records and borrowed ones of the same schema, for use after an
/// algorithm has begun to write. On the host it runs without allocating, which a plan does not.
class ready_plan {
 public:
  ready_plan(const dynamic_view& from, const dynamic_view& to) {
    if (from.device() == device::cpu && to.device() == device::cpu) {
      on_host_.emplace(find_routes(view_access::shape(from), view_access::shape(to)));
    } else {
      with_gpu_.emplace(from, to);
    }
  }

  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) const {
    if (with_gpu_) return with_gpu_->run(from, to, options);
    on_host_->run(view_access::records_of(from), view_access::records_of(to), from.size(),
                  options.threads);
  }

 private:
  std::optional<cpu::engine> on_host_;
  std::optional<plan> with_gpu_;
};

}  // namespace interlane::detail
