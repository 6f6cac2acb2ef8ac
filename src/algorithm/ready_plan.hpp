#pragma once

#include "convert/plan_state.hpp"

namespace interlane::detail {

/// A plan between a caller's records and borrowed ones of the same schema, for use after an
/// algorithm has begun to write. On the host it runs without allocating, which a plan does not.
class ready_plan {
 public:
  ready_plan(const dynamic_view& from, const dynamic_view& to) : plan_(kept_plan(from, to)) {
    if (from.device() == device::cpu && to.device() == device::cpu)
      on_host_ = &plan_->in_order().host_engine();
  }

  void run(const dynamic_view& from, const dynamic_view& to, const convert_options& options) const {
    if (on_host_ == nullptr) return plan_->run(from, to, options);
    on_host_->run(view_access::records_of(from), view_access::records_of(to), from.size(),
                  options.threads);
  }

 private:
  shared_plan plan_;
  const cpu::engine* on_host_ = nullptr;
};

}  // namespace interlane::detail
