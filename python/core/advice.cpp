// explain() and advise(). Their results cross as tuples, in the order of the package's dataclasses.

#include "binding.hpp"
#include "interlane/advise/advise.hpp"
#include "interlane/advise/explain.hpp"

namespace interlane::python {
namespace {

auto explain_warp(const schema& record, const std::string& rule, const selection& fields) {
  const warp_cost cost = explain(record, rule, fields);
  return std::tuple(cost.requests, cost.global_sectors, cost.distinct_sectors, cost.used_bytes,
                    cost.shared_passes, cost.shared_conflicts);
}

std::string kernel_text(selection read, selection write, bool random, double weight) {
  kernel_pattern kernel;
  kernel.read = std::move(read);
  kernel.write = std::move(write);
  kernel.order = random ? access_order::random : access_order::linear;
  kernel.weight = weight;
  return kernel.text();
}

/// An empty `calibration` stands for the H100.
auto rank_layouts(const schema& record, std::size_t count, const std::vector<std::string>& kernels,
                  const std::string& current, const std::string& calibration, bool measure) {
  const advice given =
      advise(record, count, {kernels.begin(), kernels.end()},
             {.gpu = calibration.empty() ? gpu_model::h100() : gpu_model::load(calibration),
              .current = current,
              .measure = measure});
  std::vector<std::tuple<std::string, double, std::optional<double>, bool, std::optional<double>,
                         std::string>>
      layouts;
  layouts.reserve(given.layouts.size());
  for (const layout_advice& ranked : given.layouts) {
    layouts.emplace_back(ranked.layout.text(), ranked.predicted_us,
                         ranked.measured ? std::optional(ranked.measured->median_us) : std::nullopt,
                         ranked.ties_with_best, ranked.break_even_calls, ranked.reason);
  }
  std::optional<std::tuple<double, bool, std::vector<std::string>, std::string>> update;
  if (const auto& through = given.through_update)
    update = {through->predicted_us, through->ties_with_best, through->calls, through->reason};
  return std::tuple(std::move(layouts), given.launch_bound, given.notes, given.text(), update);
}

}  // namespace

void bind_advice(nb::module_& module) {
  module.def("explain", explain_warp, without_gil());
  module.def("kernel_text", kernel_text);
  module.def("advise", rank_layouts, until_interrupted());
}

}  // namespace interlane::python
