#include "profile/anchor.hpp"

#include <cmath>

namespace interlane::detail {
namespace {

/// The part of a kernel's time that passes before and after its work.
constexpr double usual_idle_us = 1;
/// The first guess at the share of the work that the model leaves out.
constexpr double unknown_share = 0.05;
constexpr double unknown_share_with_atomics = 0.15;
/// A warp also waits for its turn among the others, for this share of their instructions.
constexpr double queued_share = 0.28;
constexpr int scaling_steps = 8;

struct time_part {
  double call_time::* value;
  double doubt;  ///< How far the logarithm of the true time is likely to be from the model's.
  std::string_view name;
};

constexpr time_part time_parts[] = {
    {&call_time::starting, 0.05, "launch"},    {&call_time::l1, 0.25, "L1"},
    {&call_time::l2_loads, 0.25, "L2"},        {&call_time::l2_stores, 0.9, "L2"},
    {&call_time::dram_bytes, 0.1, "DRAM"},     {&call_time::dram_scatter, 0.9, "DRAM"},
    {&call_time::issuing, 0.25, "arithmetic"}, {&call_time::serial, 0.3, "latency"},
    {&call_time::waiting, 0.7, "latency"},     {&call_time::unknown, 1.2, "other"}};

double together(const call_time& time) {
  return overlapped(
      {time.starting, time.l1, time.l2_loads + time.l2_stores, time.dram_bytes, time.dram_scatter,
       time.issuing, time.starting + time.serial + time.waiting + queued_share * time.issuing,
       time.unknown},
      4);
}

/// By what share the whole grows for each share that one part does. The parts' add up to 1.
double weight_in(call_time time, const time_part& part) {
  constexpr double nudge = 1e-3;
  const double before = together(time);
  time.*part.value *= 1 + nudge;
  return std::max(0.0, together(time) / before - 1) / nudge;
}

}  // namespace

anchor::anchor(double measured_us, const call_time& now, bool has_atomics)
    : measured_us_(measured_us),
      idle_us_(std::min(usual_idle_us, 0.8 * measured_us)),
      unknown_us_((measured_us - idle_us_) *
                  (has_atomics ? unknown_share_with_atomics : unknown_share)) {
  for (const time_part& part : time_parts) factors_.*part.value = 1;
  for (int step = 0; step < scaling_steps; ++step) {
    const call_time time = scaled(now);
    double slope = 0;
    for (const time_part& part : time_parts)
      slope += std::pow(part.doubt * weight_in(time, part), 2);
    // The weights change on the way, so all but the last steps are short.
    const double pace = step + 2 < scaling_steps ? 0.5 : 1;
    const double pull = pace * std::log((measured_us - idle_us_) / together(time)) / slope;
    for (const time_part& part : time_parts) {
      const double growth = pull * part.doubt * part.doubt * weight_in(time, part);
      factors_.*part.value *= std::exp(std::clamp(growth, -10.0, 10.0));
    }
  }
  now_us_ = together(scaled(now));
}

call_time anchor::scaled(call_time time) const {
  time.unknown = unknown_us_;
  for (const time_part& part : time_parts) time.*part.value *= factors_.*part.value;
  return time;
}

double anchor::microseconds(const call_time& then) const {
  return measured_us_ + (measured_us_ - idle_us_) * (together(scaled(then)) / now_us_ - 1);
}

std::string_view anchor::limit(const call_time& then) const {
  const call_time time = scaled(then);
  if (together(time) < 2 * idle_us_) return "launch";
  return std::ranges::max(time_parts, {},
                          [&](const time_part& part) { return weight_in(time, part); })
      .name;
}

}  // namespace interlane::detail
