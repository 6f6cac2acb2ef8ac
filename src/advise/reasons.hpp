#pragma once

// The advice in sentences.

#include <span>
#include <string>
#include <vector>

#include "advise/model.hpp"
#include "interlane/advise/advise.hpp"

namespace interlane::detail {

/// One kernel in one layout.
struct kernel_estimate {
  traffic moved;
  prediction one_call;
  double weight;

  double round_us() const { return weight * one_call.microseconds; }
};

/// What limits the kernel that takes longest.
std::string reason_for(std::span<const kernel_estimate> kernels);

/// `ranked` has everything but its notes.
std::vector<std::string> notes_on(const advice& ranked, double launch_us);

/// A line of the table and a bar of the page.
struct ranking_row {
  std::string title;
  double predicted_us;
  std::optional<timing> measured;
  bool ties_with_best;
  std::string reason;
  std::string code;  ///< What to write in C++.
};

/// The layouts and `through_update`, the fastest first.
std::vector<ranking_row> ranking_rows(const advice& ranked);

/// Throws argument_error for an `advice` that advise() did not fill.
const schema& advised_record(const advice& ranked);

}  // namespace interlane::detail
