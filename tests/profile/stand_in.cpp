// Plays a CUDA program with the collector inside it, so that both runs can be tested without a GPU.
// Its kernels add vx to x in an array of bodies. The first argument says what else it does.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "profile/collector/protocol.hpp"

struct body {
  float x, y, z, vx, vy, vz, mass;
};

namespace shapes {
struct base {
  std::uint8_t kind;
};
enum class colour : std::int16_t { red };
using length = double;
struct corner {
  length at[2];
};
struct tile : base {
  colour tint;
  corner corners[2][2];
  corner middle;
  const tile* next;
  static inline int made = 0;
};
struct flags {
  unsigned low : 3;
};
class sealed {
  float inner_ = 0;

 public:
  float inner() const { return inner_; }
};
struct holder {
  sealed part;
  int count = 0;
};
}  // namespace shapes

// The compiler describes only the types that are used.
body a_body;
shapes::tile a_tile;
shapes::flags some_flags;
shapes::holder a_holder;

namespace {

using namespace interlane::detail;

constexpr std::uint64_t start = 1ULL << 40;
constexpr std::uint64_t blocks = 8192;
constexpr std::uint64_t count = blocks * 256;

void append(const std::filesystem::path& folder, const std::string& kind, auto report) {
  std::ofstream out(folder / (kind + '.' + std::to_string(getpid())), std::ios::app);
  binary_file{out}(report);
}

timed_kernel timed(const std::string& name) {
  return {name, {2, 80'000, 0, 100'000}, {{0, 40'000, 16}, {1, 40'000, 16}}};
}

logged_launch logged(const std::string& kernel, std::uint64_t call, std::uint32_t turns) {
  logged_launch made{kernel, {call, blocks, 0, 256}, {start}, {{1, start, count * sizeof(body)}}};
  for (const auto& [offset, flags] :
       {std::pair(0, reads_flag), {12, reads_flag}, {0, writes_flag}}) {
    made.instructions.push_back({16 * (made.instructions.size() + 1),
                                 ~(start + offset),
                                 start + (count - 1) * sizeof(body) + offset,
                                 4,
                                 flags,
                                 15,
                                 {},
                                 0});
  }
  for (std::uint32_t index = 0; index < logged_warps; ++index) {
    logged_warp& warp = made.warps.emplace_back(logged_warp{index, {turns, turns, turns}});
    for (std::uint32_t i = 0; i < 3 * turns; ++i) {
      logged_request& request = warp.requests.emplace_back(logged_request{i % 3, ~0U, {}});
      const std::uint64_t first = index / 2 * (count / logged_blocks) + index % 2 * logged_lanes;
      for (std::uint64_t lane = 0; lane < logged_lanes; ++lane)
        request.addresses[lane] =
            ~made.instructions[i % 3].inverted_low + (first + lane) * sizeof(body);
    }
  }
  return made;
}

void first_run(const std::filesystem::path& folder, const std::string& part) {
  timing_report report{std::filesystem::read_symlink("/proc/self/exe")};
  if (part == "untimed") report.fault = "cuptiActivityEnable gave error 15";
  if (part != "untimed" && part != "idle") report.kernels = {timed("_Z4moveP4body")};
  for (int i = 0; part == "long" && i < 2000; ++i) {
    report.kernels.push_back(timed("kernel_" + std::to_string(i)));
    if (i >= 100) report.kernels.back().totals.ns = 100;
  }
  append(folder, "times", report);
}

void second_run(const std::filesystem::path& folder, const std::string& part) {
  if (part == "unsampled") return append(folder, "samples", sampling_report{"it gave error 3"});
  std::ifstream in(folder / "plan");
  std::vector<planned_kernel> plan;
  binary_file{in}(plan);
  for (const planned_kernel& kernel : plan) {
    for (const std::uint64_t call : kernel.calls) {
      const std::uint32_t turns = part == "long" ? logged_executions : 1;
      append(folder, "samples", sampling_report{"", logged(kernel.name, call, turns)});
    }
  }
  std::ofstream(folder / "done").flush();
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it is a test's subject.
  const std::filesystem::path folder = std::getenv(folder_variable);
  const std::string part = argc > 1 ? argv[1] : "";
  const bool is_second = std::filesystem::exists(folder / "plan");
  if (part == "fickle" && is_second) return 4;
  (is_second ? second_run : first_run)(folder, part);
  if (part == "echo") {
    std::ofstream(argv[2], std::ios::app) << std::cin.rdbuf();
    std::cout << "out";
    std::cerr << "err";
    return 7;
  }
  if (part == "crash") std::raise(SIGKILL);
  if (part == "endless") {
    if (!is_second) kill(getppid(), std::stoi(argv[2]));
    while (true) pause();
  }
  return 0;
}
