#include "advise/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "advise/words.hpp"
#include "base/fail.hpp"

namespace interlane {
namespace detail {
namespace {

struct probe {
  const char* record;
  const char* layout;
  std::size_t touched;  ///< The first leaves.
};

constexpr probe probes[] = {
    {"f:u8[4]", "soa", 1},
    {"f:f32[4]", "soa", 4},
    {"f:f64[3]", "soa", 3},
    {"f:f32[20]", "soa", 20},
    {"f:f32[8]", "aosoa:8", 4},
    {"f:f32[24]", "aosoa:8", 3},
    {"f:f32[6]", "aosoa:4", 6},
    {"f:f64[16]", "aosoa:4", 1},
    {"f:f64[20]", "aosoa:4", 2},
    {"f:f32[5]", "aos", 2},
    {"f:f32[10]", "aos", 10},
    {"f:f32[16]", "aos", 16},
    {"f:f32[32]", "aos", 1},
    {"f:f64[12]", "aos", 5},
    {"f:f32[40]", "aos", 20},
    {"f:bytes16(align=16)[4]", "aos", 2},
    {"t:f64 p:f32[3] id:u16 rest:f32[7]", "aos", 5},
    {"t:f64 p:f32[3] v:f32[3] w:f64[4]", "columns", 11},
    {"v:bytes16(align=16) q:f32[5] n:i32", "columns", 6},
};

void add_probes(std::vector<trial>& trials, const probe& each, std::size_t bytes) {
  const shared_geometry shape = arrange(each.record, each.layout);
  std::vector<std::size_t> leaves(each.touched);
  std::iota(leaves.begin(), leaves.end(), 0);
  const std::size_t count = std::max<std::size_t>(1, bytes / shape->record.size());
  for (const access_order order : {access_order::linear, access_order::random}) {
    trials.push_back({shape, {leaves, {}, order}, count});
    trials.push_back({shape, {{}, leaves, order}, count});
    trials.push_back({shape, {leaves, leaves, order}, count});
  }
}

}  // namespace

std::vector<trial> calibration_trials(const gpu_facts& facts) {
  const std::size_t in_dram =
      std::min(std::max<std::size_t>(6 * facts.l2_bytes, 128 << 20), facts.free_bytes / 2);
  if (in_dram < 2 * facts.l2_bytes) {
    fail<device_error>("calibrating needs {} free bytes on the GPU, and there are {}",
                       4 * facts.l2_bytes, facts.free_bytes);
  }
  std::vector<trial> trials;
  add_probes(trials, probes[0], 1024);
  // So few records that the threads in flight meet on each line.
  add_probes(trials, probes[0], 8 * facts.resident_threads);
  add_probes(trials, probes[1], 16 * facts.resident_threads);
  for (const probe& each : probes) {
    add_probes(trials, each, facts.l2_bytes * 2 / 5);
    add_probes(trials, each, in_dram);
  }
  return trials;
}

gpu_constants fit_constants(const gpu_facts& facts, std::span<const trial> trials,
                            std::span<const timing> timings) {
  std::vector<traffic> moved;
  for (const trial& each : trials) moved.push_back(traffic_of(*each.shape, each.kernel));
  gpu_constants gpu = gpu_constants::of(gpu_model::h100());
  gpu.name = facts.name;
  gpu.multiprocessors = static_cast<double>(facts.multiprocessors);
  gpu.resident_threads = static_cast<double>(facts.resident_threads);
  gpu.l2_bytes = static_cast<double>(facts.l2_bytes);

  // Errors past a tenth count in proportion and not squared, so that a few odd trials weigh little.
  const auto misfit = [&] {
    double sum = 0;
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const prediction guess = predict(gpu, moved[i], trials[i].kernel.order, trials[i].count);
      sum += std::hypot(0.1, std::log(guess.microseconds / timings[i].median_us));
    }
    return sum;
  };
  // One constant at a time, in ever smaller steps.
  double least = misfit();
  for (int sweep = 0; sweep < 150; ++sweep) {
    const double step = std::exp(0.3 * std::pow(0.965, sweep));
    for (const named_constant& each : named_constants) {
      if (!each.fitted) continue;
      const double before = gpu.*each.value;
      double chosen = before;
      for (const double tried : {before * step, before / step}) {
        gpu.*each.value = tried;
        if (const double now = misfit(); now < least - 1e-4) least = now, chosen = tried;
      }
      gpu.*each.value = chosen;
    }
  }
  for (const named_constant& each : named_constants) {
    if (each.fitted) gpu.*each.value = to_digits(gpu.*each.value, 3);
  }
  return gpu;
}

}  // namespace detail

gpu_model gpu_model::calibrate() {
  const detail::gpu_facts facts = detail::describe_gpu();
  const std::vector<detail::trial> trials = detail::calibration_trials(facts);
  return detail::fit_constants(facts, trials, detail::measure_trials(trials)).model();
}

}  // namespace interlane
