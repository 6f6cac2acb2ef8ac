#include "measure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>

#include "interlane/device/threads.hpp"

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

std::vector<conversion> usual_conversions(const schema& record) {
  const layout usual = default_layout(record);
  if (usual == "aos") return {{"aos", "aos"}};
  if (usual != "soa") return {{"aos", usual}, {usual, "aos"}};
  std::vector<conversion> all;
  for_each_suite_conversion(
      [&](const char* from, const char* to, auto, auto) { all.push_back({from, to}); });
  return all;
}

std::vector<std::optional<double>> median_seconds(const std::vector<action>& actions,
                                                  const stopwatch& clock) {
  std::vector<contender> contenders;
  for (const action& work : actions) {
    if (work) contenders.push_back({work});
  }
  const std::vector<timing> timings = time_in_turns(contenders, {.clock = clock,
                                                                 .rounds = 7,
                                                                 .least_sample_us = 2000,
                                                                 .most_repeats = 1000,
                                                                 .warms_caches = false});
  std::vector<std::optional<double>> seconds(actions.size());
  for (std::size_t i = 0, timed = 0; i < actions.size(); ++i) {
    if (actions[i]) seconds[i] = timings[timed++].median_us / 1e6;
  }
  return seconds;
}

std::size_t buffer_bytes(const settings& asked) {
  std::size_t most = 0;
  for (const subject& each : asked.subjects) {
    const std::size_t count = asked.count_for(each);
    most = std::max(most, layout("aos").size_bytes(each.record, count));
    for (const auto& [from, to] : each.conversions) {
      most =
          std::max({most, from.size_bytes(each.record, count), to.size_bytes(each.record, count)});
    }
  }
  return most;
}

dynamic_vector make_buffer(std::size_t bytes, device where) {
  if (where == device::cuda) return {"byte:u8", "aos", bytes, where};
  return {schema({field{"page", leaf_type::bytes(page_bytes, page_bytes)}}), "aos",
          round_up(bytes, page_bytes) / page_bytes};
}

void fill_randomly(std::byte* data, std::size_t bytes) {
  std::mt19937_64 random(1);
  for (std::size_t i = 0; i < bytes; i += 8) {
    const std::uint64_t word = random();
    std::memcpy(data + i, &word, std::min<std::size_t>(8, bytes - i));
  }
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
