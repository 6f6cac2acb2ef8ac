// Times many described kernels in one process, for scripts/advice_study.py. Each line of input is a
// label, a layout, a record, a count and a kernel, between tabs. Each line of output is the label,
// the layout and the microseconds.

#include <fmt/core.h>

#include <cstdio>
#include <iostream>
#include <sstream>

#include "advise/gpu.hpp"

namespace {

using namespace interlane;

/// Returns whether there were any lines left.
bool time_batch() {
  constexpr std::size_t batch_size = 256;
  std::vector<std::string> lines;
  std::vector<detail::trial> trials;
  for (std::string line; lines.size() < batch_size && std::getline(std::cin, line);) {
    std::istringstream in(line);
    std::string cells[5];
    for (std::string& cell : cells) std::getline(in, cell, '\t');
    const auto& [label, rule, record, count, kernel] = cells;
    trials.push_back(
        {detail::arrange(record, rule), detail::resolve(record, kernel), std::stoull(count)});
    lines.push_back(fmt::format("{}\t{}", label, rule));
  }
  const std::vector<timing> timings = detail::measure_trials(trials);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    fmt::print("{}\t{:.2f}\n", lines[i], timings[i].median_us);
  }
  std::fflush(stdout);
  return !lines.empty();
}

}  // namespace

int main() {
  try {
    while (time_batch()) {
    }
    return 0;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "time_kernels: %s\n", fault.what());
    return 1;
  }
}
