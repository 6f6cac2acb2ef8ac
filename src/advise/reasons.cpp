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
  return fmt::format("moves {} a record through DRAM to use {:.15g}", amount(bytes, "byte"),
                     rounded_amount(moved.used_bytes));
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
  return fmt::format("{} parts of sectors, and so moves {} a record through L2 to use {:.15g}",
                     kernel.one_call.limit == bottleneck::l2_loads ? "loads" : "stores",
                     amount(sectors * sector_bytes, "byte"), rounded_amount(moved.used_bytes));
}

/// The groups of a wide record would drown a sentence.
std::string short_name(const layout_advice& each) {
  constexpr std::size_t most_bytes = 60;
  const std::string& text = each.layout.text();
  const std::size_t cut = text.find_first_of(",/", most_bytes - 20);
  return text.size() <= most_bytes || cut == std::string::npos ? text
                                                               : text.substr(0, cut + 1) + "...";
}

std::string list_with_and(std::vector<std::string> names) {
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " and " + last;
}

std::string conversion_note(const layout_advice& best, const layout_advice& current) {
  if (&best == &current)
    return fmt::format("Keep {}: no other layout is faster.", short_name(best));
  if (!best.break_even_calls) {
    return fmt::format("Keep {}: converting would gain too little to be sure of.",
                       short_name(current));
  }
  return fmt::format("{} is {:.2f}x as fast as {}, and converting pays for itself after {}.",
                     short_name(best), current.predicted_us / best.predicted_us,
                     short_name(current), amount(*best.break_even_calls, "call"));
}

/// Like `il::update for kernels 1 and 3`.
std::string update_calls(const update_advice& through) {
  if (through.calls.size() == 1) return "il::" + through.calls[0];
  std::vector<std::string> parts;
  for (const char* call : {"update", "generate"}) {
    std::vector<std::string> numbers;
    for (std::size_t i = 0; i < through.calls.size(); ++i) {
      if (through.calls[i] == call) numbers.push_back(std::to_string(i + 1));
    }
    if (numbers.empty()) continue;
    parts.push_back(fmt::format("il::{} for kernel{} {}", call, numbers.size() == 1 ? "" : "s",
                                list_with_and(numbers)));
  }
  return join(parts, ", and ");
}

std::string update_note(const advice& ranked, const update_advice& through) {
  const layout_advice& best = ranked.best();
  const layout_advice& aos =
      *std::ranges::find(ranked.layouts, layout("aos"), &layout_advice::layout);
  const std::string gain =
      fmt::format("With {}, aos is {:.2f}x as fast as with a thread a record",
                  update_calls(through), aos.predicted_us / through.predicted_us);
  if (!through.ties_with_best) {
    return fmt::format("{}, but takes {:.2f}x as long as {}.", gain,
                       through.predicted_us / best.predicted_us, short_name(best));
  }
  return gain +
         (ranked.current == "aos" ? ", so you can stay with it." : ", and rivals any layout.");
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
  if (ranked.through_update) notes.push_back(update_note(ranked, *ranked.through_update));
  if (std::ranges::any_of(ranked.kernels, [](const auto& kernel) { return kernel.weight != 1; })) {
    notes.push_back(round_note(ranked.kernels));
  }
  std::vector<std::string> tied;
  for (const layout_advice& each : ranked.layouts) {
    if (each.ties_with_best) tied.push_back(short_name(each));
  }
  if (tied.size() > 1) {
    notes.push_back(
        (tied.size() == ranked.layouts.size() ? "All the layouts" : list_with_and(tied)) +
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

std::vector<ranking_row> ranking_rows(const advice& ranked) {
  std::vector<ranking_row> rows;
  rows.reserve(ranked.layouts.size() + 1);
  for (const layout_advice& each : ranked.layouts) {
    rows.push_back({each.layout.text(), each.predicted_us, each.measured, each.ties_with_best,
                    each.reason, each.cpp_type});
  }
  if (const auto& through = ranked.through_update) {
    const bool updates = std::ranges::count(through->calls, "update") > 0;
    rows.insert(
        std::ranges::upper_bound(rows, through->predicted_us, {}, &ranking_row::predicted_us),
        {updates ? "aos, through update" : "aos, through generate", through->predicted_us,
         std::nullopt, through->ties_with_best, through->reason, update_calls(*through)});
  }
  return rows;
}

const schema& advised_record(const advice& ranked) {
  if (!ranked.record || ranked.layouts.empty()) fail("this advice is empty; get it from advise()");
  return *ranked.record;
}

}  // namespace interlane::detail
