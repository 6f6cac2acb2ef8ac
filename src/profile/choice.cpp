#include "profile/choice.hpp"

#include <cmath>
#include <numeric>

#include "advise/grouping.hpp"
#include "profile/records.hpp"

namespace interlane::detail {
namespace {

/// A longer type must gain this much over a plainer one, and a family this much to be changed.
constexpr double least_step = 1.02;
/// That is of the kernels which use it. Many small arrays may add up, so of all kernels it needs
/// less.
constexpr double least_share = 0.01;
constexpr std::size_t most_described_kernels = 8;
constexpr std::size_t most_grouped_leaves = 256;

/// The family's busiest streams, in the words of the search for groups.
std::vector<kernel_use> described_uses(const program_model& model, std::size_t family) {
  const schema& record = model.families()[family].type.record;
  std::map<std::tuple<std::size_t, access_order>, kernel_use> merged;
  for (const modelled_launch& launch : model.launches()) {
    for (const access_stream& stream : launch.streams) {
      if (model.family_of(stream.array) != family) continue;
      const kernel_use use{
          leaves_under(record, stream.read),
          leaves_under(record, stream.written),
          stream.order,
          0,
          static_cast<std::size_t>(std::clamp<double>(stream.visits + 0.5, 1, most_repeats)),
          std::min<std::size_t>(stream.stride, most_repeats)};
      if (!use.touched().empty())
        merged.try_emplace({launch.kernel, stream.order}, use).first->second.weight +=
            launch.calls();
    }
  }
  // Kernels are in the order of their times.
  std::vector<kernel_use> uses;
  for (const auto& [key, use] : merged) {
    if (uses.size() < most_described_kernels) uses.push_back(use);
  }
  return uses;
}

/// Whether a kernel that computes a lot updates several fields. It may add to them in a loop, and
/// the compiler keeps such sums in registers only while it sees that the fields lie apart.
bool may_keep_sums(program_model& model, std::size_t family) {
  for (const modelled_launch& launch : model.launches()) {
    for (const access_stream& stream : launch.streams) {
      const auto updates = std::ranges::count_if(
          stream.written, [&](const byte_span& span) { return stream.read.contains(span); });
      if (updates < 2 || model.family_of(stream.array) != family) continue;
      const std::string limit = model.limit_of(launch.kernel, model.as_it_is());
      if (limit == "arithmetic" || limit == "latency") return true;
    }
  }
  return false;
}

std::vector<layout> candidates_for(program_model& model, std::size_t family,
                                   const gpu_constants& gpu) {
  const schema& record = model.families()[family].type.record;
  std::vector<layout> offered = {"aos", "soa", "aosoa:32", "columns"};
  // In a tile the fields' distances are constants, and so it wins a tie.
  if (may_keep_sums(model, family)) std::swap(offered[1], offered[2]);
  const std::vector<kernel_use> uses = described_uses(model, family);
  if (!uses.empty() && record.leaf_count() <= most_grouped_leaves) {
    offered.push_back(group_by_use(record, uses));
    const std::size_t count = model.arrays()[model.families()[family].arrays[0]].count;
    if (!are_all_linear(uses)) offered.push_back(search_groups(record, count, uses, gpu, 1));
  }
  std::vector<layout> kept;
  for (const layout& rule : offered) {
    const shared_geometry shape = arrange(record, rule);
    if (std::ranges::none_of(kept, [&](const layout& other) {
          return differ_only_in_name(*shape, *arrange(record, other));
        }))
      kept.push_back(rule);
  }
  return kept;
}

/// In the model's order.
std::vector<std::size_t> busiest_families(const program_model& model) {
  const std::vector<double> bytes = model.bytes_by_array();
  std::vector<double> totals;
  for (const array_family& family : model.families()) {
    double& total = totals.emplace_back();
    for (const std::size_t array : family.arrays) total += bytes[array];
  }
  std::vector<std::size_t> families(totals.size());
  std::iota(families.begin(), families.end(), 0);
  std::ranges::stable_sort(families, std::greater(), [&](std::size_t i) { return totals[i]; });
  families.resize(std::min(families.size(), most_ranked_families));
  std::ranges::sort(families);
  return families;
}

/// The time of all kernels if gains are only half as large as predicted, and losses half as large
/// again.
double cautious_us(program_model& model, const layout_choice& choice) {
  double total = 0;
  for (std::size_t kernel = 0; kernel < model.kernel_count(); ++kernel) {
    const double measured = model.measured_us(kernel);
    const double change = model.kernel_us(kernel, choice) - measured;
    total += measured + change * (change < 0 ? 0.5 : 1.5);
  }
  return total;
}

}  // namespace

chosen_layouts choose_layouts(program_model& model, const gpu_constants& gpu) {
  chosen_layouts chosen{{model.families().size(), {layout("aos")}}, model.as_it_is()};
  const std::vector<std::size_t> ranked = busiest_families(model);
  for (const std::size_t family : ranked)
    chosen.candidates[family] = candidates_for(model, family, gpu);
  const double measured = model.total_us(chosen.advised);

  // A kernel may gain only when two of its arrays change. So the first round takes any gain, and
  // the second keeps only what is clear.
  for (const bool is_strict : {false, true}) {
    for (const std::size_t family : ranked) {
      layout_choice trial = chosen.advised;
      trial[family] = chosen.advised[family] = "aos";
      const double cautious_before = cautious_us(model, trial);
      double best_us = model.total_us(trial);
      const double others_us = std::max(0.0, best_us - model.measured_us_on(family));
      for (const layout& rule : chosen.candidates[family]) {
        const double step_us =
            std::max((1 - 1 / least_step) * (best_us - others_us), least_share * best_us);
        trial[family] = rule;
        const double us = model.total_us(trial);
        const bool takes_any_gain = !is_strict && chosen.advised[family] == "aos";
        if (us >= best_us - (takes_any_gain ? 0 : step_us)) continue;
        if (is_strict && cautious_us(model, trial) > cautious_before) continue;
        best_us = us;
        chosen.advised[family] = rule;
      }
    }
  }
  if (model.total_us(chosen.advised) * least_advised_gain > measured)
    chosen.advised = model.as_it_is();
  return chosen;
}

}  // namespace interlane::detail
