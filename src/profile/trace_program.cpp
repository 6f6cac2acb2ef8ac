// The two runs. collector/protocol.hpp has the files that they leave in a temporary folder.

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "profile/assembly.hpp"
#include "profile/child.hpp"
#include "profile/debug_types.hpp"
#include "profile/tools.hpp"

namespace interlane {
namespace detail {
namespace {

namespace fs = std::filesystem;

class temporary_folder {
 public:
  temporary_folder() {
    std::error_code ignored;
    std::string name = fs::absolute(fs::temp_directory_path(ignored) / "interlane-XXXXXX");
    if (mkdtemp(name.data()) == nullptr)
      fail<file_error>("cannot create {}: {}; TMPDIR chooses the place", name, system_cause());
    path = name;
  }
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder() {  // NOLINT(bugprone-exception-escape): only if memory has run out.
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  /// Those named like `kind.PID`.
  std::vector<fs::path> files(std::string_view kind) const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      if (entry.path().stem() == kind) found.push_back(entry.path());
    }
    std::ranges::sort(found);
    return found;
  }

  fs::path path;
};

std::uint64_t kernel_ns(const timing_report& report) {
  std::uint64_t total = 0;
  for (const timed_kernel& kernel : report.kernels) total += kernel.totals.ns;
  return total;
}

struct process_samples {
  fs::path cubins;
  std::vector<logged_launch> launches = {};
  std::string fault = {};  ///< The first.
};

class program_tracer {
 public:
  program_tracer(const tracing_tools& tools, const std::vector<std::string>& command,
                 const run_options& options)
      : tools_(tools),
        command_(command),
        options_(options),
        made_{fs::path(command[0]).filename(), tools.gpu} {}

  traced_run run() {
    const auto start = std::chrono::steady_clock::now();
    first_ =
        run_child(setup(tools_.cupti, options_.output_to_stderr ? STDERR_FILENO : STDOUT_FILENO,
                        STDERR_FILENO),
                  input_);
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
    timing_report times = read_times();
    note_ending(first_, "The program");

    const std::vector<kernel_choice> choices =
        choose_calls(std::move(times.kernels), taken.count());
    // After Ctrl-C the user still waits for advice. The other signals ask us to end.
    const bool samples = first_.interruption == 0 || first_.interruption == SIGINT;
    const process_samples sampled = samples ? sample(plan_of(choices), taken) : process_samples{};
    made_.kernels = assemble_kernels(choices, sampled.launches, sampled.cubins);
    note_missing_samples(choices, sampled);
    add_debug_types(made_, times.program);
    return {std::move(made_).into_trace(), first_.exit_status};
  }

 private:
  child_setup setup(const fs::path& library, int output, int errors) const {
    return {command_,
            {{"CUDA_INJECTION64_PATH", tools_.collector},
             {folder_variable, folder_.path},
             {library_variable, library}},
            output,
            errors};
  }

  [[noreturn]] void give_up(const std::string& cause) const {
    throw no_trace_error(cause, first_.exit_status);
  }

  /// Of the process whose kernels took longest.
  timing_report read_times() {
    timing_report busiest;
    std::string fault;
    std::size_t processes = 0;
    const std::vector<fs::path> files = folder_.files("times");
    for (const fs::path& file : files) {
      std::ifstream in(file, std::ios::binary);
      timing_report report;
      if (!binary_file(in)(report)) continue;
      if (fault.empty()) fault = report.fault;
      if (!report.kernels.empty()) ++processes;
      if (kernel_ns(report) > kernel_ns(busiest)) busiest = std::move(report);
    }
    if (processes == 0 && !fault.empty()) {
      give_up(fmt::format(
          "cannot time the kernels with {}: {}; CUPTI must be no newer than the driver, and no "
          "other profiler may be using it",
          tools_.cupti.string(), fault));
    }
    if (processes == 0) {
      give_up(fmt::format(
          "{} {} and {}, so there is nothing to advise on; give a command that runs its kernels",
          quote(command_[0]), files.empty() ? "never started CUDA" : "completed no kernel",
          first_.fatal_signal != 0
              ? fmt::format("was ended by a signal ({})", strsignal(first_.fatal_signal))
              : fmt::format("exited with status {}", first_.exit_status)));
    }
    if (processes > 1) {
      made_.notes.push_back(fmt::format(
          "{} processes ran kernels, and this is the one whose kernels took longest.", processes));
    }
    return busiest;
  }

  process_samples sample(std::vector<planned_kernel> plan, std::chrono::nanoseconds first_took) {
    std::ofstream out(folder_.path / "plan", std::ios::binary);
    if (!binary_file(out)(plan) || !out.flush())
      fail<file_error>("cannot write in {}: {}", folder_.path.string(), system_cause());
    const bool was_interrupted = first_.interruption != 0;
    if (options_.on_second_run) {
      options_.on_second_run(was_interrupted
                                 ? "running it again to sample its accesses, and stopping it then"
                                 : "running it again to sample its accesses");
    }
    const descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    child_setup second = setup(tools_.sanitizer, nowhere.get(), nowhere.get());
    // A program that had to be interrupted may never end by itself. Nor may one whose kernels wait
    // for each other, since a sampled call runs alone.
    const auto deadline = std::chrono::steady_clock::now() +
                          (was_interrupted ? 3 * first_took + std::chrono::seconds(10)
                                           : 100 * first_took + std::chrono::seconds(30));
    second.has_run_enough = [&] {
      return std::chrono::steady_clock::now() > deadline ||
             (was_interrupted && fs::exists(folder_.path / "done"));
    };
    const child_ending ending = run_child(second, input_);
    if (ending.was_stopped && !was_interrupted)
      made_.notes.emplace_back("Its second run took over 100 times as long, and was stopped.");
    if (!ending.was_stopped && ending.exit_status != first_.exit_status) {
      note_ending(ending, "Its second run");
      if (ending.fatal_signal == 0 && ending.interruption == 0) {
        made_.notes.push_back(
            fmt::format("Its second run exited with status {}, and the first with {}.",
                        ending.exit_status, first_.exit_status));
      }
    }
    return read_samples();
  }

  /// Of the process that has most.
  process_samples read_samples() const {
    process_samples fullest;
    for (const fs::path& file : folder_.files("samples")) {
      process_samples read{(folder_.path / "cubin").concat(file.extension().string())};
      std::ifstream in(file, std::ios::binary);
      for (sampling_report report; binary_file(in)(report);) {
        if (report.fault.empty()) read.launches.push_back(report.launch);
        if (read.fault.empty()) read.fault = report.fault;
      }
      if (read.launches.size() >= fullest.launches.size()) fullest = std::move(read);
    }
    return fullest;
  }

  void note_ending(const child_ending& ending, std::string_view subject) {
    if (ending.interruption == 0 && ending.fatal_signal == 0) return;
    made_.partial = true;
    made_.notes.push_back(ending.interruption != 0
                              ? fmt::format("{} was interrupted.", subject)
                              : fmt::format("{} was ended by a signal ({}).", subject,
                                            strsignal(ending.fatal_signal)));
  }

  void note_missing_samples(const std::vector<kernel_choice>& choices,
                            const process_samples& sampled) {
    if (!sampled.fault.empty()) {
      const std::string cause = fmt::format("{}: {}", tools_.sanitizer.string(), sampled.fault);
      if (sampled.launches.empty() && !made_.partial) {
        give_up(fmt::format(
            "cannot sample the accesses with {}; the library must fit the driver, and no debugger "
            "or other tool of NVIDIA's may be attached",
            cause));
      }
      made_.notes.push_back(fmt::format("Sampling failed in {}.", cause));
    }
    std::size_t missed = 0;
    for (std::size_t i = 0; i < made_.kernels.size(); ++i) {
      if (!choices[i].chosen.empty() && made_.kernels[i].launches.empty()) ++missed;
    }
    if (missed == 0) return;
    made_.partial = true;
    made_.notes.push_back(fmt::format(
        "The accesses of {} are unknown, since a second run did not reach the calls to sample.",
        count_of(missed, "kernel")));
  }

  const tracing_tools& tools_;
  const std::vector<std::string>& command_;
  const run_options& options_;
  signal_relay signals_;
  temporary_folder folder_;
  repeated_input input_{folder_.path / "input"};
  child_ending first_;
  trace_data made_;
};

}  // namespace

traced_run trace_with(const tracing_tools& tools, const std::vector<std::string>& command,
                      const run_options& options) {
  return program_tracer(tools, command, options).run();
}

}  // namespace detail

traced_run trace_program(const std::vector<std::string>& command, const run_options& options) {
  if (command.empty() || command[0].empty()) detail::fail("name a program to trace");
  return detail::trace_with(detail::find_tools(), command, options);
}

}  // namespace interlane
