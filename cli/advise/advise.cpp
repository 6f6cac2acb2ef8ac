#include <fmt/core.h>

#include <cmath>

#include "../commands.hpp"
#include "../describe.hpp"
#include "../terminal.hpp"
#include "advise/gpu.hpp"
#include "advise/model.hpp"
#include "advise/page.hpp"
#include "advise/words.hpp"
#include "io/text.hpp"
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
  using namespace detail;
  const gpu_constants& constants = gpu_constants::of(saved.gpu);
  if (as_json) {
    // The model is the text of the saved file.
    fmt::print("{{\"path\": {}, \"model\": {}}}\n", json_string(saved.path), json_of(constants));
    return;
  }
  fmt::print("{}, saved in {}\n\n", printable(constants.name), printable(saved.path));
  const gpu_model h100 = gpu_model::h100();
  fmt::print("{:<20} {:>10} {:>10}\n", "", "measured", "h100");
  for (const named_constant& each : named_constants) {
    fmt::print("{:<20} {:>10.9g} {:>10.9g}\n", each.name, constants.*each.value,
               gpu_constants::of(h100).*each.value);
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

struct advice_report {
  const schema& record;
  std::size_t count;
  std::vector<std::string> kernels;
  std::string modelled_gpu;
  std::string measured_gpu;
  const advice& ranked;
};

void print_advice_json(const advice_report& report, std::vector<std::string> notes) {
  notes.insert(notes.end(), report.ranked.notes.begin(), report.ranked.notes.end());
  json layouts = json::array();
  for (const layout_advice& each : report.ranked.layouts) layouts.push_back(json_of_layout(each));
  print_json({{"record", report.record.text()},
              {"count", report.count},
              {"kernels", report.kernels},
              {"gpu", report.modelled_gpu},
              {"measured_on", report.measured_gpu.empty() ? json() : json(report.measured_gpu)},
              {"best", report.ranked.best().layout.text()},
              {"layouts", layouts},
              {"launch_bound", report.ranked.launch_bound},
              {"notes", notes}});
}

void print_advice(const advice_report& report) {
  using namespace detail;
  const advice& ranked = report.ranked;
  fmt::print("{} of {}, predicted for the {}{}\n", count_of_records(report.count),
             count_of(report.record.size(), "byte"), printable(report.modelled_gpu),
             report.measured_gpu.empty() ? ""
             : report.measured_gpu == report.modelled_gpu
                 ? " and measured on it"
                 : fmt::format(" but measured on the {}, for which --calibrate predicts",
                               printable(report.measured_gpu)));
  for (std::size_t i = 0; i < report.kernels.size(); ++i) {
    fmt::print("kernel {}: {}\n", i + 1, printable(report.kernels[i]));
  }
  fmt::print("\npredicted  relative  {}layout\n",
             ranked.best().measured ? "measured   noise  " : "");
  for (const layout_advice& each : ranked.layouts) {
    const std::string times = fmt::format(
        "{:>9}  {:>7.2f}x  {}", readable_time(each.predicted_us),
        each.predicted_us / ranked.best().predicted_us,
        each.measured ? fmt::format("{:>8}  {:>5.1f}%  ", readable_time(each.measured->median_us),
                                    100 * each.measured->noise)
                      : "");
    fmt::print("{}{}\n{:{}}{}\n{:{}}{}\n", times, printable(each.layout.text()), "",
               times.size() + 2, each.reason, "", times.size() + 2, printable(each.cpp_type));
  }
  fmt::print("\n");
  for (const std::string& note : ranked.notes) fmt::print("{}\n", printable(note));
}

}  // namespace

void run_advise(const advise_arguments& arguments) {
  const subject_arguments& given = arguments.subject;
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
  // Before any time goes into calibrating.
  for (const kernel_pattern& kernel : kernels) {
    subject.checked([&] { return detail::resolve(subject.record, kernel); });
  }

  const advise_options options{
      arguments.calibrate ? calibrate_and_save(arguments.save).gpu : chosen_gpu(given.gpu),
      subject.current, subject.type_name, arguments.measure};
  const std::string measured_gpu = arguments.measure ? detail::describe_gpu().name : "";
  const advice ranked = subject.advice_for(*subject.count, kernels, options);
  if (!given.html.empty()) {
    write_page(given.html,
               detail::advice_page(subject.record, *subject.count, kernels, options, ranked));
  }
  advice_report report{subject.record,     *subject.count, {},
                       options.gpu.name(), measured_gpu,   ranked};
  for (const kernel_pattern& kernel : kernels) report.kernels.push_back(kernel.text());
  given.json ? print_advice_json(report, subject.file_notes) : print_advice(report);
}

}  // namespace interlane::cli
