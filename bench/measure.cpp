#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <random>

#include "base/fail.hpp"
#include "device/threads.hpp"
#include "view/storage.hpp"

namespace interlane::bench {

unsigned settings::thread_count() const { return threads ? threads : available_threads(); }

std::string settings::describe_threads() const {
  return thread_count() == 1 ? "1 thread" : fmt::format("up to {} threads", thread_count());
}

std::size_t settings::count_for(const subject& each) const {
  if (count != 0) return count;
  return each.count != 0 ? each.count : (bytes / each.record.size()) | 1;
}

std::vector<subject> suite_subjects() {
  std::vector<subject> all;
  for_each_suite_record(
      [&](const char* name, const char* text, auto) { all.push_back({name, text}); });
  return all;
}

std::vector<conversion> suite_conversions() {
  std::vector<conversion> all;
  for_each_suite_conversion(
      [&](const char* from, const char* to, auto, auto) { all.push_back({from, to}); });
  return all;
}

double wall_seconds(const action& work, std::size_t repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<std::optional<double>> median_seconds(const std::vector<action>& actions,
                                                  const stopwatch& time) {
  constexpr int rounds = 7;
  constexpr double least_round_seconds = 2e-3;
  constexpr double most_repeats = 1000;
  std::vector<std::size_t> repeats(actions.size());
  for (std::size_t i = 0; i < actions.size(); ++i) {
    if (!actions[i]) continue;
    double once = time(actions[i], 1);
    if (once < least_round_seconds) once = time(actions[i], 4) / 4;
    repeats[i] = static_cast<std::size_t>(std::min(most_repeats, least_round_seconds / once)) + 1;
  }
  std::vector<std::vector<double>> samples(actions.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      if (actions[i])
        samples[i].push_back(time(actions[i], repeats[i]) / static_cast<double>(repeats[i]));
    }
  }
  std::vector<std::optional<double>> medians;
  for (std::vector<double>& times : samples) {
    std::sort(times.begin(), times.end());
    medians.push_back(times.empty() ? std::nullopt : std::optional(times[rounds / 2]));
  }
  return medians;
}

std::size_t buffer_bytes(const settings& asked) {
  std::size_t most = 0;
  for (const subject& each : asked.subjects) {
    const std::size_t count = asked.count_for(each);
    most = std::max(most, layout("aos").size_bytes(each.record, count));
    for (const auto& [from, to] : asked.conversions) {
      most =
          std::max({most, from.size_bytes(each.record, count), to.size_bytes(each.record, count)});
    }
  }
  return most;
}

void fill_randomly(std::byte* data, std::size_t bytes) {
  std::mt19937_64 random(1);
  for (std::size_t i = 0; i < bytes; i += 8) {
    const std::uint64_t word = random();
    std::memcpy(data + i, &word, std::min<std::size_t>(8, bytes - i));
  }
}

leaf_run run_of(const dynamic_view& view, std::size_t leaf) {
  const detail::geometry& shape = *detail::view_access::shape(view);
  return {static_cast<const std::byte*>(view.address(leaf, 0)), shape.width,
          shape.groups[shape.place_of_leaf(leaf).group].tile_stride};
}

namespace {

/// Steps through a leaf's values.
struct leaf_walk {
  leaf_run run;
  std::size_t size;
  std::size_t lane = 0;

  const std::byte* next() {
    const std::byte* value = run.base + lane * size;
    if (++lane == run.width) {
      lane = 0;
      run.base += run.tile_stride;
    }
    return value;
  }
};

bool same_value(const std::byte* a, const std::byte* b, std::size_t size) {
  return size == 4   ? std::memcmp(a, b, 4) == 0
         : size == 1 ? *a == *b
                     : std::memcmp(a, b, size) == 0;
}

}  // namespace

void check_equal(const dynamic_view& a, const dynamic_view& b, const std::string& contender) {
  std::vector<std::pair<leaf_walk, leaf_walk>> walks;
  for (std::size_t leaf = 0; leaf < a.schema().leaves().size(); ++leaf) {
    const std::size_t size = a.schema().leaves()[leaf].type.size;
    walks.push_back({{run_of(a, leaf), size}, {run_of(b, leaf), size}});
  }
  constexpr std::size_t block = 1024;
  for (std::size_t first = 0; first < a.size(); first += block) {
    for (auto& walk : walks) {
      auto [left, right] = walk;
      for (std::size_t i = std::min(block, a.size() - first); i > 0; --i) {
        if (!same_value(left.next(), right.next(), left.size)) report_wrong(a, b, contender);
      }
      walk = {left, right};
    }
  }
}

void report_wrong(const dynamic_view& a, const dynamic_view& b, const std::string& contender) {
  detail::fail<error>("{} gave a wrong result for `{}` from {} to {}", contender, a.schema().text(),
                      a.layout()->text(), b.layout()->text());
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  std::string family;
  std::string model;
  for (std::string line; std::getline(info, line);) {
    const std::string value = line.substr(std::min(line.size(), line.find(':') + 2));
    if (line.starts_with("cpu family")) family = value;
    if (line.starts_with("model\t")) model = value;
    if (line.starts_with("model name"))
      return fmt::format("{} (family {}, model {})", value, family, model);
  }
  return "CPU";
}

}  // namespace interlane::bench
