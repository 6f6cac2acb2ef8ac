// explain() and advise(). Their results cross as tuples, in the order of the package's dataclasses.

#include "binding.hpp"
#include "interlane/advise/advise.hpp"
#include "interlane/advise/explain.hpp"
#include "interlane/profile/program_advice.hpp"

namespace interlane::python {
namespace {

auto explain_warp(const schema& record, const std::string& rule, const selection& fields) {
  const warp_cost cost = explain(record, rule, fields);
  return std::tuple(cost.requests, cost.global_sectors, cost.distinct_sectors, cost.used_bytes,
                    cost.shared_passes, cost.shared_conflicts);
}

/// `settings` is kernel text for the order and the visits.
std::string kernel_text(selection read, selection write, const std::string& settings,
                        double weight) {
  kernel_pattern kernel("read=all " + settings);
  kernel.read = std::move(read);
  kernel.write = std::move(write);
  kernel.weight = weight;
  return kernel.text();
}

/// An empty path stands for the H100.
gpu_model model_in(const std::string& calibration) {
  return calibration.empty() ? gpu_model::h100() : gpu_model::load(calibration);
}

auto rank_layouts(const schema& record, std::size_t count, const std::vector<std::string>& kernels,
                  const std::string& current, const std::string& calibration, bool measure) {
  const advice given =
      advise(record, count, {kernels.begin(), kernels.end()},
             {.gpu = model_in(calibration), .current = current, .measure = measure});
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

/// The struct counts unless its name is empty.
trace_options options_for_trace(const std::string& calibration, const std::string& header,
                                const std::string& type_name) {
  trace_options options{model_in(calibration)};
  if (!type_name.empty())
    options.structs.push_back({type_name, record_from_header(header, type_name)});
  return options;
}

auto json_text_and_page(const program_advice& given) {
  return std::tuple(given.json(), given.text(), given.html());
}

auto advise_on_trace(const std::string& path, const std::string& calibration,
                     const std::string& header, const std::string& type_name) {
  return json_text_and_page(
      advise(trace::load(path), options_for_trace(calibration, header, type_name)));
}

/// Also returns the program's exit status. An empty `path` keeps no trace.
auto profile(const std::vector<std::string>& command, const std::string& path,
             const std::string& calibration, const std::string& header,
             const std::string& type_name) {
  // Ctrl-C stops the analysis, but only once the trace is saved.
  std::optional<gil_released> running(std::in_place);
  const trace_options options = options_for_trace(calibration, header, type_name);
  const auto [traced, exit_status] = trace_program(command);
  if (!path.empty()) traced.save(path);
  running.reset();
  const interruptible analysing;
  return std::tuple(json_text_and_page(advise(traced, options)), exit_status);
}

}  // namespace

void bind_advice(nb::module_& module) {
  module.def("explain", explain_warp, without_gil());
  module.def("kernel_text", kernel_text);
  module.def("advise", rank_layouts, until_interrupted());
  module.def("advise_on_trace", advise_on_trace, until_interrupted());
  module.def("profile", profile);
}

}  // namespace interlane::python
