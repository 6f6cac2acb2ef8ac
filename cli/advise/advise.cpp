#include <fmt/core.h>

#include <cmath>

#include "../commands.hpp"
#include "../json.hpp"
#include "../terminal.hpp"
#include "interlane/io/writer.hpp"
#include "subject.hpp"

namespace interlane::cli {
namespace {

struct saved_calibration {
  gpu_model gpu;
  std::string path;
};

saved_calibration calibrate_and_save(const std::string& wanted) {
  const auto path = wanted.empty() ? calibration_path() : wanted;
  if (!path) throw usage_error("HOME is not set, so name a file with --save");
  const gpu_model gpu = gpu_model::calibrate();
  std::error_code left_to_save;
  if (wanted.empty()) std::filesystem::create_directories(path->parent_path(), left_to_save);
  gpu.save(*path);
  return {gpu, path->string()};
}

void print_calibration(const saved_calibration& saved, bool as_json) {
  const json model = json::parse(saved.gpu.json());
  if (as_json) return print_json({{"path", saved.path}, {"model", model}});
  fmt::print("{}, saved in {}\n\n", printable(saved.gpu.name()), printable(saved.path));
  const json h100 = json::parse(gpu_model::h100().json());
  fmt::print("{:<20} {:>10} {:>10}\n", "", "measured", "h100");
  for (const auto& entry : model.items()) {
    if (!entry.value().is_number() || entry.key() == "version") continue;
    fmt::print("{:<20} {:>10.9g} {:>10.9g}\n", entry.key(), entry.value().get<double>(),
               h100.at(entry.key()).get<double>());
  }
}

json json_of_layout(const layout_advice& each) {
  json made = {{"layout", each.layout.text()}, {"predicted_us", each.predicted_us}};
  if (each.measured) {
    made["measured_us"] = rounded(each.measured->median_us);
    made["noise"] = rounded(each.measured->noise, 3);
  }
  made["ties_with_best"] = each.ties_with_best;
  made["break_even_calls"] =
      each.break_even_calls ? json(std::rint(*each.break_even_calls)) : json();
  made["reason"] = each.reason;
  made["cpp_type"] = each.cpp_type;
  return made;
}

json json_of_update(const update_advice& through) {
  json calls = json::array();
  for (const std::string& call : through.calls) calls.push_back(call.empty() ? json() : json(call));
  return {{"predicted_us", through.predicted_us},
          {"ties_with_best", through.ties_with_best},
          {"calls", calls},
          {"reason", through.reason}};
}

json json_of_advice(const advice& ranked, std::vector<std::string> notes) {
  notes.insert(notes.end(), ranked.notes.begin(), ranked.notes.end());
  json kernels = json::array();
  for (const kernel_pattern& kernel : ranked.kernels) kernels.push_back(kernel.text());
  json layouts = json::array();
  for (const layout_advice& each : ranked.layouts) layouts.push_back(json_of_layout(each));
  return {
      {"record", ranked.record->text()},
      {"count", ranked.count},
      {"kernels", kernels},
      {"gpu", ranked.gpu},
      {"measured_on", ranked.measured_on.empty() ? json() : json(ranked.measured_on)},
      {"best", ranked.best().layout.text()},
      {"layouts", layouts},
      {"through_update", ranked.through_update ? json_of_update(*ranked.through_update) : json()},
      {"launch_bound", ranked.launch_bound},
      {"notes", notes}};
}

}  // namespace

void run_advise(const advise_arguments& arguments) {
  const subject_arguments& given = arguments.subject;
  if (!arguments.trace.empty()) return advise_from_trace(arguments.trace, given);
  if (given.path.ends_with(".trace.json"))
    throw usage_error("a trace needs --trace before its name");
  const bool wants_advice = given.names_a_record() || !arguments.kernels.empty() ||
                            arguments.measure || !given.html.empty() || !given.count.empty();
  if (arguments.calibrate && !wants_advice) {
    return print_calibration(calibrate_and_save(arguments.save), given.json);
  }
  check_page_path(given.html);
  const auto kernels = as_usage([&] {
    return std::vector<kernel_pattern>(arguments.kernels.begin(), arguments.kernels.end());
  });
  const advice_subject subject = read_subject(given);
  if (kernels.empty())
    throw usage_error("describe a kernel, as in --kernel 'read=all order=linear'");
  if (!subject.count) throw usage_error("give the number of records, as in --count 1e7");
  // Wrong arguments are refused before any time goes into calibrating.
  if (arguments.calibrate) subject.advice_for(*subject.count, kernels, gpu_model::h100());

  const gpu_model gpu =
      arguments.calibrate ? calibrate_and_save(arguments.save).gpu : chosen_gpu(given.gpu);
  const advice ranked = subject.advice_for(*subject.count, kernels, gpu, arguments.measure);
  if (!given.html.empty()) write_file(given.html, ranked.html());
  if (given.json) return print_json(json_of_advice(ranked, subject.file_notes));
  fmt::print("{}", ranked.text());
}

}  // namespace interlane::cli
