#pragma once

// From the model's times to a prediction that starts from the measured one.

#include <string_view>

#include "profile/call_time.hpp"

namespace interlane::detail {

/// Scales the parts of a call's time until together they give the measured one. Those that the
/// model knows least well change most, and the same factors then hold in any other layout.
class anchor {
 public:
  anchor(double measured_us, const call_time& now, bool has_atomics);

  /// The call's time when it needs `then`.
  double microseconds(const call_time& then) const;

  /// What limits it then: `DRAM`, `L2`, `L1`, `arithmetic`, `latency`, `launch` or `other`.
  std::string_view limit(const call_time& then) const;

 private:
  call_time scaled(call_time time) const;

  double measured_us_;
  double idle_us_;
  double unknown_us_;
  double now_us_ = 0;
  call_time factors_;
};

}  // namespace interlane::detail
