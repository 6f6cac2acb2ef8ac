// The two runs, of stand_in.cpp.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "interlane/profile/program_advice.hpp"
#include "io/descriptor.hpp"
#include "profile/tools.hpp"
#include "profile/trace_data.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::detail {
namespace {

using test::message_of;
using testing::Contains;
using testing::HasSubstr;

traced_run trace_command(const std::vector<std::string>& command, const run_options& options = {}) {
  return trace_with({gpu_model::h100().name(), "collector.so", "cupti.so", "sanitizer.so"}, command,
                    options);
}

traced_run trace_part(const std::string& part, const std::string& argument = "") {
  return trace_command({INTERLANE_STAND_IN, part, argument});
}

/// Replaces this process's standard input while it lives.
class given_input {
 public:
  explicit given_input(int from) { dup2(descriptor(from).get(), STDIN_FILENO); }
  ~given_input() { dup2(before_.get(), STDIN_FILENO); }

 private:
  descriptor before_{dup(STDIN_FILENO)};
};

TEST(trace_program, names_the_fields_and_survives_saving) {
  const auto [traced, status] = trace_part("plain");
  EXPECT_EQ(status, 0);
  const program_advice given = advise(traced);
  EXPECT_FALSE(given.partial);
  EXPECT_THAT(given.notes, testing::IsEmpty());
  ASSERT_EQ(given.arrays.size(), 1);
  EXPECT_EQ(given.arrays[0].type_name, "body");
  EXPECT_EQ(given.arrays[0].count, 8192 * 256);
  EXPECT_THAT(given.arrays[0].uses.at(0).read, testing::ElementsAre("x", "vx"));
  EXPECT_EQ(given.arrays[0].best, "soa");
  EXPECT_EQ(given.kernels.at(0).measured_us, 80);

  const test::scratch_folder folder;
  traced.save(folder / "a.trace.json");
  EXPECT_EQ(advise(trace::load(folder / "a.trace.json")).json(), given.json());
}

TEST(trace_program, both_runs_get_the_input_and_the_first_is_shown) {
  const test::scratch_folder folder;
  // It is more than a pipe holds.
  const std::string input = std::string(200'000, 'a') + "end";
  for (const bool is_pipe : {false, true}) {
    int ends[2] = {open(folder.write("input", input).c_str(), O_RDONLY), -1};
    if (is_pipe) {
      close(ends[0]);
      ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
    }
    const given_input replaced(ends[0]);
    const std::jthread feeder([&] {
      if (!is_pipe) return;
      EXPECT_EQ(write(descriptor(ends[1]).get(), input.data(), input.size()), input.size());
    });
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = trace_command({INTERLANE_STAND_IN, "echo", folder.write("copy", "")},
                                     {.output_to_stderr = is_pipe})
                           .exit_status;
    EXPECT_EQ(testing::internal::GetCapturedStdout(), is_pipe ? "" : "out");
    EXPECT_EQ(testing::internal::GetCapturedStderr(), is_pipe ? "outerr" : "err");
    EXPECT_EQ(status, 7);
    EXPECT_TRUE(folder.read("copy") == input + input);
  }
}

TEST(trace_program, the_exit_status_arrives_where_children_are_ignored) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(trace_part("crash", std::to_string(SIGKILL)).exit_status, 128 + SIGKILL);
  EXPECT_EQ(std::signal(SIGCHLD, before), SIG_IGN);
}

TEST(trace_program, a_crash_or_ctrl_c_gives_partial_advice) {
  for (const auto& [part, signal, note] :
       {std::tuple("crash", SIGKILL, "ended by a signal"), {"endless", SIGINT, "interrupted"}}) {
    const auto [traced, status] = trace_part(part, std::to_string(signal));
    EXPECT_EQ(status, 128 + signal);
    const program_advice given = advise(traced);
    EXPECT_TRUE(given.partial);
    EXPECT_THAT(given.notes, Contains(HasSubstr(note)));
    EXPECT_EQ(given.arrays.at(0).best, "soa");
  }
}

TEST(trace_program, without_a_whole_second_run_the_times_remain) {
  for (const auto& [part, note] :
       {std::pair("endless", "interrupted"), {"fickle", "second run exited with status 4"}}) {
    const program_advice given = advise(trace_part(part, std::to_string(SIGTERM)).trace);
    EXPECT_TRUE(given.partial);
    EXPECT_THAT(given.notes, Contains(HasSubstr(note)));
    EXPECT_THAT(given.verdict, testing::StartsWith("No advice"));
    EXPECT_EQ(given.kernels.at(0).predicted_us, 80);
  }
}

TEST(trace_program, says_why_there_is_no_trace) {
  for (const auto& [part, cause] : {std::pair("idle", "completed no kernel"),
                                    {"untimed", "cupti.so: cuptiActivityEnable gave error 15"},
                                    {"unsampled", "sanitizer.so: it gave error 3"}}) {
    const std::string chosen = part;
    EXPECT_THAT(message_of<no_trace_error>([&] { trace_part(chosen); }), HasSubstr(cause));
  }
  EXPECT_THAT(message_of<no_trace_error>([] { trace_command({"sh", "-c", "exit 3"}); }),
              HasSubstr("never started CUDA and exited with status 3"));
  EXPECT_THAT(message_of<file_error>([] { trace_command({"./no such program"}); }),
              HasSubstr("cannot run"));
  EXPECT_THAT(message_of([] { trace_program({}); }), HasSubstr("name a program"));
}

TEST(trace_program, a_long_run_gives_a_bounded_trace_with_all_its_time) {
  const trace_data data = parse_trace(trace_part("long").trace.json());
  EXPECT_EQ(data.kernels.size(), most_traced_kernels);
  std::uint64_t ns = 0;
  for (const traced_kernel& kernel : data.kernels) ns += kernel.ns;
  EXPECT_EQ(ns, 101 * 80'000 + 1900 * 100);
  EXPECT_FALSE(data.kernels[63].launches.empty());
  EXPECT_TRUE(data.kernels[64].launches.empty());
}

TEST(find_nvidia_library, takes_the_newest_of_a_toolkit_or_a_wheel) {
  const test::scratch_folder folder;
  EXPECT_EQ(find_nvidia_library("libmade_up.so.*", folder / "kit[1]/include"), "");
  std::filesystem::create_directories(folder / "kit[1]/lib");
  folder.write("kit[1]/lib/libmade_up.so.12", "");
  const auto newest = folder.write("kit[1]/lib/libmade_up.so.13", "");
  EXPECT_EQ(find_nvidia_library("libmade_up.so.*", folder / "kit[1]/include"), newest);
}

}  // namespace
}  // namespace interlane::detail
