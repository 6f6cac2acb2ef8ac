#include "interlane/advise/advise.hpp"

#include <algorithm>
#include <cmath>

#include "advise/gpu.hpp"
#include "advise/grouping.hpp"
#include "advise/reasons.hpp"
#include "advise/type_name.hpp"
#include "advise/update_traffic.hpp"
#include "advise/words.hpp"
#include "base/fail.hpp"
#include "base/interruption.hpp"

namespace interlane {
namespace detail {
namespace {

/// About the model's usual error.
constexpr double tie_margin = 1.05;
constexpr std::size_t most_kernels = 256;

class advisor {
 public:
  advisor(const schema& record, std::size_t count, const std::vector<kernel_pattern>& kernels,
          const advise_options& options)
      : record_(record), count_(count), options_(options), gpu_(gpu_constants::of(options.gpu)) {
    for (const kernel_pattern& kernel : kernels) kernels_.push_back(resolve(record, kernel));
    ranked_.record = record;
    ranked_.count = count;
    ranked_.kernels = kernels;
    ranked_.current = options.current;
    ranked_.gpu = gpu_.name;
  }

  advice rank() {
    for (const layout& rule : {options_.current, layout("aos"), layout("soa"), layout("aosoa")}) {
      if (std::ranges::count(ranked_.layouts, rule, &layout_advice::layout) == 0) keep(rate(rule));
    }
    const double current_us =
        std::ranges::find(ranked_.layouts, options_.current, &layout_advice::layout)->predicted_us;
    offer("columns");
    // Only a kernel that picks records out of order gains from having fields side by side.
    if (!are_all_linear(kernels_)) {
      offer(search_groups(record_, count_, kernels_, gpu_, 1));
      offer_narrow_tiles();
    }
    offer(group_by_use(record_, kernels_));

    for (layout_advice& each : ranked_.layouts) {
      each.ties_with_best = each.predicted_us <= ranked_.best().predicted_us * tie_margin;
      each.cpp_type = cpp_type(record_, each.layout, options_.type_name);
      if (each.predicted_us * tie_margin >= current_us) continue;
      const double saved_by_a_call = (current_us - each.predicted_us) / calls_in_a_round();
      each.break_even_calls = std::ceil(conversion_us(each.layout) / saved_by_a_call);
    }
    ranked_.through_update = rate_update();
    const double launches_us = gpu_.launch_us * calls_in_a_round();
    ranked_.launch_bound =
        ranked_.best().predicted_us < 1.25 * launches_us && current_us < 2 * launches_us;
    if (options_.measure) measure();
    ranked_.notes = notes_on(ranked_, gpu_.launch_us);
    return ranked_;
  }

 private:
  layout_advice rate(const layout& rule) {
    const shared_geometry shape = arrange(record_, rule);
    shape->block_offsets(count_);  // Refuses more records than can be addressed.
    std::vector<kernel_estimate> estimates;
    estimates.reserve(kernels_.size());
    for (const kernel_use& kernel : kernels_)
      estimates.push_back(estimate(kernel, traffic_of(*shape, kernel)));
    if (rule == "aos") in_aos_ = estimates;
    return {.layout = rule, .predicted_us = round_us(estimates), .reason = reason_for(estimates)};
  }

  kernel_estimate estimate(const kernel_use& kernel, const traffic& moved) const {
    poll_interruption();
    return {moved, predict(gpu_, moved, kernel.order, count_), kernel.weight};
  }

  static double round_us(std::span<const kernel_estimate> estimates) {
    double total = 0;
    for (const kernel_estimate& each : estimates) total += each.round_us();
    return to_digits(total, 4);
  }

  /// A kernel that would not clearly gain stays as it is.
  std::optional<update_advice> rate_update() const {
    std::vector<kernel_estimate> estimates = in_aos_;
    std::vector<std::string> calls(kernels_.size());
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (kernels_[i].visits > 1) continue;
      const std::optional<traffic> moved = traffic_through_update(record_, kernels_[i]);
      if (!moved) continue;
      const kernel_estimate through = estimate(kernels_[i], *moved);
      if (through.round_us() * tie_margin >= estimates[i].round_us()) continue;
      estimates[i] = through;
      calls[i] = only_generates(record_, kernels_[i]) ? "generate" : "update";
    }
    const double us = round_us(estimates);
    if (us * tie_margin >= round_us(in_aos_)) return std::nullopt;
    return update_advice{us, us <= ranked_.best().predicted_us * tie_margin, calls,
                         reason_for(estimates)};
  }

  /// Among equal times, the layout that came first stays first.
  void keep(const layout_advice& rated) {
    std::vector<layout_advice>& all = ranked_.layouts;
    all.insert(std::ranges::upper_bound(all, rated.predicted_us, {}, &layout_advice::predicted_us),
               rated);
  }

  bool is_ranked(const layout& rule) const {
    const shared_geometry shape = arrange(record_, rule);
    return std::ranges::any_of(ranked_.layouts, [&](const layout_advice& each) {
      return differ_only_in_name(*shape, *arrange(record_, each.layout));
    });
  }

  /// Leaves out a layout that repeats another, and one that would displace a simpler one for a gain
  /// that is too small to trust.
  void offer(const layout& rule) {
    if (is_ranked(rule)) return;
    const layout_advice rated = rate(rule);
    const double gain = ranked_.best().predicted_us / rated.predicted_us;
    if (gain <= 1 || gain > 1.01) keep(rated);
  }

  /// In a narrow tile a warp in order still gets whole sectors, and a record spans fewer bursts.
  void offer_narrow_tiles() {
    if (std::ranges::count(kernels_, access_order::linear, &kernel_use::order) == 0) return;
    std::optional<layout_advice> best;
    for (const std::size_t width : {8, 4, 2}) {
      const layout_advice rated = rate(search_groups(record_, count_, kernels_, gpu_, width));
      if (!best || rated.predicted_us < best->predicted_us) best = rated;
    }
    if (best->predicted_us * tie_margin < ranked_.best().predicted_us) keep(*best);
  }

  double calls_in_a_round() const {
    double calls = 0;
    for (const kernel_use& kernel : kernels_) calls += kernel.weight;
    return calls;
  }

  /// A conversion runs at about the speed of a copy.
  double conversion_us(const layout& to) const {
    const std::size_t words =
        (options_.current.size_bytes(record_, count_) + to.size_bytes(record_, count_)) / 32 + 1;
    const traffic copy = traffic_of(*arrange("word:bytes16(align=16)[2]", "soa"), {{0}, {1}});
    return predict(gpu_, copy, access_order::linear, words).microseconds;
  }

  void measure() {
    ranked_.measured_on = describe_gpu().name;
    std::vector<trial> trials;
    for (const layout_advice& each : ranked_.layouts) {
      const shared_geometry shape = arrange(record_, each.layout);
      for (const kernel_use& kernel : kernels_) trials.push_back({shape, kernel, count_});
    }
    const std::vector<timing> timings = measure_trials(trials);
    auto next = timings.begin();
    for (layout_advice& each : ranked_.layouts) {
      double total = 0;
      double doubt = 0;
      for (const kernel_use& kernel : kernels_) {
        total += kernel.weight * next->median_us;
        doubt += kernel.weight * next->median_us * next->noise;
        ++next;
      }
      each.measured = {total, doubt / total};
    }
  }

  const schema& record_;
  std::size_t count_;
  const advise_options& options_;
  const gpu_constants& gpu_;
  std::vector<kernel_use> kernels_;
  std::vector<kernel_estimate> in_aos_;
  advice ranked_;
};

}  // namespace
}  // namespace detail

advice advise(const schema& record, std::size_t count, const std::vector<kernel_pattern>& kernels,
              const advise_options& options) {
  using namespace detail;
  if (count == 0) fail("advice needs a count of at least one record");
  if (kernels.empty() || kernels.size() > most_kernels) {
    fail("advice needs from 1 to {} kernels, like read=all order=linear", most_kernels);
  }
  check_type_name(options.type_name);
  return advisor(record, count, kernels, options).rank();
}

}  // namespace interlane
