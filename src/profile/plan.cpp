#include "profile/plan.hpp"

#include <algorithm>
#include <span>

#include "profile/signature.hpp"
#include "profile/trace_data.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t most_sampled_kernels = 64;
constexpr std::size_t most_classes = 3;
/// Calls whose times differ by less than this are alike.
constexpr double like_times = 1.3;
/// A kernel with less of all kernels' time is not sampled.
constexpr double least_sampled_share = 0.001;
/// A patched call takes about this many times as long, and patching takes this long.
constexpr double patched_slowdown = 40;
constexpr double patching_ns = 10e6;
constexpr double spare_ns = 1e9;
/// The collector finds the ranges of addresses in about this much of a call.
constexpr std::uint64_t ranged_ns = 2'000'000;

double total_ns(std::span<const timed_call> calls) {
  double total = 0;
  for (const timed_call& call : calls) total += static_cast<double>(call.ns);
  return total;
}

/// `calls` are sorted by time. The classes have about equal shares of it.
std::vector<std::span<const timed_call>> classes_of(std::span<const timed_call> calls,
                                                    std::size_t most) {
  std::vector<std::span<const timed_call>> classes;
  while (!calls.empty()) {
    const double share = total_ns(calls) / static_cast<double>(most - classes.size());
    const auto alike = [&](std::size_t a, std::size_t b) {
      return static_cast<double>(calls[a].ns) * like_times > static_cast<double>(calls[b].ns);
    };
    std::size_t end = 1;
    while (end < calls.size() && (classes.size() + 1 == most || alike(end / 2, end) ||
                                  total_ns(calls.first(end + 1)) <= share))
      ++end;
    classes.push_back(calls.first(end));
    calls = calls.subspan(end);
  }
  return classes;
}

/// Of the calls with a typical time, the first, and if asked the first of the other parity.
std::vector<timed_call> typical_calls(std::span<const timed_call> calls, bool wants_two,
                                      double tolerance) {
  std::size_t middle = 0;
  while (total_ns(calls.first(middle + 1)) * 2 < total_ns(calls)) ++middle;
  const auto typical = static_cast<double>(calls[middle].ns);
  std::vector<timed_call> early(calls.begin(), calls.end());
  std::ranges::sort(early, {}, &timed_call::number);
  const auto is_within = [&](const timed_call& call, double factor) {
    const auto ns = static_cast<double>(call.ns);
    return ns <= typical * factor && ns * factor >= typical;
  };
  std::vector<timed_call> picked = {*std::ranges::find_if(
      early, [&](const timed_call& call) { return is_within(call, tolerance); })};
  for (const double factor : {tolerance, like_times}) {
    const auto other = std::ranges::find_if(early, [&](const timed_call& call) {
      return (call.number - picked[0].number) % 2 == 1 && is_within(call, factor);
    });
    if (wants_two && picked.size() == 1 && other != early.end()) picked.push_back(*other);
  }
  return picked;
}

std::vector<chosen_call> choose_among(const timed_kernel& kernel, std::size_t most_calls) {
  std::vector<timed_call> calls = kernel.calls;
  std::ranges::sort(calls, {}, &timed_call::ns);
  // A graph runs slowly until its last chosen call, and the first typical ones come early.
  const bool in_graphs = kernel.totals.calls_in_graphs > 0;
  const auto classes = classes_of(calls, std::min(in_graphs ? 1 : most_classes, most_calls));
  std::vector<chosen_call> chosen;
  for (const std::span<const timed_call> alike : classes) {
    const std::vector<timed_call> picked =
        typical_calls(alike, 2 * classes.size() <= most_calls, in_graphs ? like_times : 1.02);
    const auto ns = static_cast<std::uint64_t>(static_cast<double>(kernel.totals.ns) *
                                               (total_ns(alike) / total_ns(calls)) /
                                               static_cast<double>(picked.size()));
    for (const timed_call& call : picked) {
      if (ns > 1) chosen.push_back({call, ns - 1});  // Rounding must not exceed the total.
    }
  }
  return chosen;
}

}  // namespace

std::vector<kernel_choice> choose_calls(std::vector<timed_kernel> kernels, std::uint64_t run_ns) {
  std::ranges::stable_sort(kernels, std::greater(),
                           [](const timed_kernel& kernel) { return kernel.totals.ns; });
  double all_ns = 0;
  for (const timed_kernel& kernel : kernels) all_ns += static_cast<double>(kernel.totals.ns);
  std::vector<kernel_choice> choices;
  std::size_t launches_left = most_traced_launches - most_sampled_kernels;
  for (timed_kernel& kernel : kernels) {
    const auto ns = static_cast<double>(kernel.totals.ns);
    const double share = ns / all_ns;
    std::vector<chosen_call> chosen;
    if (choices.size() < most_sampled_kernels && share >= least_sampled_share &&
        !kernel.calls.empty()) {
      // Each kernel gets one call, and more as far as its share of the allowed time goes.
      const double cost =
          patching_ns + patched_slowdown * ns / static_cast<double>(kernel.totals.calls);
      const double affordable = share * (static_cast<double>(run_ns) + spare_ns) / cost;
      const auto most = static_cast<double>(std::min(2 * most_classes, launches_left + 1));
      chosen = choose_among(kernel, static_cast<std::size_t>(std::clamp(affordable, 1.0, most)));
      launches_left -= std::max<std::size_t>(chosen.size(), 1) - 1;
    }
    choices.push_back({std::move(kernel), std::move(chosen)});
  }
  return choices;
}

std::vector<planned_kernel> plan_of(const std::vector<kernel_choice>& kernels) {
  std::vector<planned_kernel> plan;
  for (const auto& [timed, chosen] : kernels) {
    if (chosen.empty()) continue;
    planned_kernel& planned = plan.emplace_back(planned_kernel{timed.name});
    for (const chosen_call& each : chosen) planned.calls.push_back(each.call.number);
    std::ranges::sort(planned.calls);
    for (const pointer_parameter& each : pointer_parameters(demangled(timed.name)))
      planned.pointers.push_back(each.index);
    planned.range_step = static_cast<std::uint32_t>(chosen.back().call.ns / ranged_ns + 1);
    planned.in_graphs = timed.totals.calls_in_graphs > 0 ? 1 : 0;
  }
  return plan;
}

}  // namespace interlane::detail
