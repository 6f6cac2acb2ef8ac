#include "advise/reasons.hpp"

#include <algorithm>

#include "advise/words.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"

namespace interlane::detail {
namespace {

std::string dram_bytes_clause(const traffic& moved) {
  const double bytes = moved.read_bytes + moved.written_bytes;
  if (bytes < 1.05 * moved.used_bytes) {
    return fmt::format("streams {} a record through DRAM and wastes none", amount(bytes, "byte"));
  }
  return fmt::format("moves {} a record through DRAM to use {:.0f}", amount(bytes, "byte"),
                     moved.used_bytes);
}

std::string dram_scatter_clause(const traffic& moved) {
  const double accesses = moved.scattered_reads + moved.scattered_updates + moved.scattered_writes +
                          moved.stalled_stores;
  return fmt::format("makes {} a record{}", amount(accesses, "scattered DRAM access"),
                     moved.stalled_stores > accesses / 4
                         ? ", and must fetch each sector that it writes a part of"
                         : "");
}

/// It follows "The kernel".
std::string clause_for(const kernel_estimate& kernel) {
  const traffic& moved = kernel.moved;
  const double sectors = moved.loaded_sectors + moved.stored_sectors;
  switch (kernel.one_call.limit) {
    case bottleneck::launch: return "is so short that launching it takes most of the time";
    case bottleneck::threads: return "moves so little that starting its threads is the limit";
    case bottleneck::l1:
      return fmt::format("spreads a warp so widely that each load or store takes {} through L1",
                         amount(moved.l1_passes / moved.requests, "pass"));
    case bottleneck::dram_bytes: return dram_bytes_clause(moved);
    case bottleneck::dram_scatter: return dram_scatter_clause(moved);
    default: break;
  }
  if (sectors * sector_bytes < 1.05 * moved.used_bytes) {
    return fmt::format("streams {} a record through L2 and wastes none",
                       amount(moved.used_bytes, "byte"));
  }
  return fmt::format("{} parts of sectors, and so moves {} a record through L2 to use {:.0f}",
                     kernel.one_call.limit == bottleneck::l2_loads ? "loads" : "stores",
                     amount(sectors * sector_bytes, "byte"), moved.used_bytes);
}

/// The groups of a wide record would drown a sentence.
std::string short_name(const layout_advice& each) {
  constexpr std::size_t most_bytes = 60;
  const std::string& text = each.layout.text();
  const std::size_t cut = text.find_first_of(",/", most_bytes - 20);
  return text.size() <= most_bytes || cut == std::string::npos ? text
                                                               : text.substr(0, cut + 1) + "...";
}

std::string list_layouts(std::vector<std::string> names) {
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " and " + last;
}

std::string conversion_note(const layout_advice& best, const layout_advice& current) {
  if (&best == &current) return fmt::format("Keep {}: nothing is faster.", short_name(best));
  if (!best.break_even_calls) {
    return fmt::format("Keep {}: converting would gain too little to be sure of.",
                       short_name(current));
  }
  return fmt::format("{} is {:.2f}x as fast as {}, and converting pays for itself after {}.",
                     short_name(best), current.predicted_us / best.predicted_us,
                     short_name(current), amount(*best.break_even_calls, "call"));
}

/// With `weight=0.1` a time can be less than any one call takes.
std::string round_note(std::span<const kernel_pattern> kernels) {
  double calls = 0;
  for (const kernel_pattern& kernel : kernels) calls += kernel.weight;
  return fmt::format("Times are for one round, which by the weights is {:.6g} call{}.", calls,
                     calls == 1 ? "" : "s");
}

}  // namespace

std::string reason_for(std::span<const kernel_estimate> kernels) {
  const auto longest = std::ranges::max_element(kernels, {}, &kernel_estimate::round_us);
  if (kernels.size() == 1) return fmt::format("The kernel {}.", clause_for(*longest));
  double total = 0;
  for (const kernel_estimate& kernel : kernels) total += kernel.round_us();
  return fmt::format("Kernel {}, with {:.0f}% of the time, {}.", longest - kernels.begin() + 1,
                     100 * longest->round_us() / total, clause_for(*longest));
}

std::vector<std::string> notes_on(const advice& ranked, double launch_us) {
  const layout_advice& best = ranked.best();
  std::vector<std::string> notes = {conversion_note(
      best, *std::ranges::find(ranked.layouts, ranked.current, &layout_advice::layout))};
  if (std::ranges::any_of(ranked.kernels, [](const auto& kernel) { return kernel.weight != 1; })) {
    notes.push_back(round_note(ranked.kernels));
  }
  std::vector<std::string> tied;
  for (const layout_advice& each : ranked.layouts) {
    if (each.ties_with_best) tied.push_back(short_name(each));
  }
  if (tied.size() > 1) {
    notes.push_back(
        (tied.size() == ranked.layouts.size() ? "All the layouts" : list_layouts(tied)) +
        " tie, so take the one that suits the rest of the program.");
  }
  if (ranked.launch_bound) {
    notes.push_back(fmt::format(
        "The data is so small that launch time, about {} a call, hides {}.",
        readable_time(launch_us),
        ranked.layouts.back().ties_with_best ? "the difference" : "much of the difference"));
  }
  if (!best.measured) return notes;
  const layout_advice& fastest = *std::ranges::min_element(
      ranked.layouts, {}, [](const layout_advice& each) { return each.measured->median_us; });
  const double lead = best.measured->median_us / fastest.measured->median_us;
  notes.push_back(
      lead <= 1.02 + best.measured->noise + fastest.measured->noise
          ? fmt::format("Measured, nothing is clearly faster than {}.", short_name(best))
          : fmt::format("Measured, {} is the fastest, at {:.2f}x the speed of {}.",
                        short_name(fastest), lead, short_name(best)));
  return notes;
}

const schema& advised_record(const advice& ranked) {
  if (!ranked.record || ranked.layouts.empty()) fail("this advice is empty; get it from advise()");
  return *ranked.record;
}

}  // namespace interlane::detail
