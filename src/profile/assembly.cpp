#include "profile/assembly.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <span>

#include "interlane/base/arithmetic.hpp"
#include "profile/signature.hpp"
#include "profile/source_lines.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t most_requests_of_a_launch = 4096;
constexpr std::size_t most_name_bytes = 4096;
constexpr std::size_t most_allocations = 256;
constexpr std::uint64_t usual_alignment = 256;
constexpr std::size_t fewest_warps = 8;
constexpr std::uint64_t address_bits = (std::uint64_t{1} << 57) - 1;

std::size_t count_requests(const traced_launch& launch) {
  std::size_t requests = 0;
  for (const traced_warp& warp : launch.warps) requests += warp.requests.size();
  return requests;
}

traced_instruction traced_form(const logged_instruction& logged, std::uint64_t first_pc) {
  const std::uint32_t bytes = std::bit_floor(std::clamp(logged.bytes, 1U, 32U));
  const std::uint32_t all = UINT32_MAX >> (32 - bytes);
  const std::uint64_t high = logged.high & address_bits;
  const auto cycles = [&](int way) {
    return logged.inverted_cycles[way] != 0 ? ~logged.inverted_cycles[way] : 0;
  };
  return {.pc = (logged.pc - first_pc) & address_bits,
          .bytes = bytes,
          .reads = logged.flags != writes_flag,
          .writes = (logged.flags & writes_flag) != 0,
          .used_bytes = (logged.used_bytes & all) != 0 ? logged.used_bytes & all : all,
          .low = std::min<std::uint64_t>(~logged.inverted_low, high),
          .high = high,
          .cycles = cycles(0),
          .loop_cycles = cycles(1)};
}

/// `places` has the new index of each logged instruction. Of several `calls`, the first is kept.
traced_warp traced_form(const logged_warp& logged, const std::vector<std::uint32_t>& places,
                        std::uint64_t calls) {
  traced_warp warp{logged.index / 2, std::vector<std::uint64_t>(places.size())};
  for (std::size_t i = 0; i < places.size(); ++i)
    warp.executions[places[i]] = divide_up<std::uint64_t>(logged.executions.at(i), calls);
  std::vector<std::uint64_t> left = warp.executions;
  for (const logged_request& request : logged.requests) {
    const std::uint32_t instruction = places.at(request.instruction);
    if (left[instruction] == 0) continue;
    --left[instruction];
    traced_request& made = warp.requests.emplace_back(traced_request{instruction, request.lanes});
    for (std::uint32_t lanes = request.lanes; lanes != 0; lanes &= lanes - 1)
      made.addresses.push_back(request.addresses[std::countr_zero(lanes)] & address_bits);
  }
  return warp;
}

traced_launch traced_form(const logged_launch& logged, const chosen_call& chosen,
                          std::string_view signature) {
  traced_launch launch{chosen.call.number,         chosen.call.ns,
                       chosen.stands_for_ns,       logged.facts.blocks,
                       logged.facts.block_threads, chosen.call.registers,
                       chosen.call.shared_bytes};
  const std::vector<pointer_parameter> parameters = pointer_parameters(signature);
  for (std::size_t i = 0; i < std::min(parameters.size(), logged.pointers.size()); ++i) {
    launch.pointers.push_back(
        {logged.pointers[i] & address_bits, parameters[i].type.substr(0, most_name_bytes)});
  }
  launch.allocations = logged.allocations;
  launch.allocations.resize(std::min(launch.allocations.size(), most_allocations));

  std::vector<std::uint32_t> by_pc(logged.instructions.size());
  std::iota(by_pc.begin(), by_pc.end(), 0);
  std::ranges::sort(by_pc, {}, [&](std::uint32_t i) { return logged.instructions[i].pc; });
  std::vector<std::uint32_t> places(by_pc.size());
  for (const std::uint32_t i : by_pc) {
    places[i] = static_cast<std::uint32_t>(launch.instructions.size());
    launch.instructions.push_back(traced_form(logged.instructions[i], logged.facts.first_pc));
  }
  for (const logged_warp& warp : logged.warps)
    launch.warps.push_back(traced_form(warp, places, logged.facts.calls_in_book));
  return launch;
}

bool meets(const live_allocation& block, std::uint64_t low, std::uint64_t end) {
  return low < block.address + block.bytes && block.address < end;
}

/// NVIDIA's library reports no `__device__` variables, so what the instructions reach outside all
/// allocations stands in for them.
void cover_unreported_memory(std::vector<traced_kernel>& kernels) {
  struct stray_range {
    std::uint64_t low, end;
    traced_launch* launch;
  };
  std::vector<stray_range> strays;
  for (traced_kernel& kernel : kernels) {
    for (traced_launch& launch : kernel.launches) {
      for (const traced_instruction& each : launch.instructions) {
        const stray_range range{each.low, each.high + each.bytes, &launch};
        const auto is_met = [&](const auto& block) { return meets(block, range.low, range.end); };
        if (std::ranges::none_of(launch.allocations, is_met)) strays.push_back(range);
      }
    }
  }
  std::ranges::sort(strays, {}, &stray_range::low);
  for (std::size_t first = 0, next = 0; first < strays.size(); first = next) {
    std::uint64_t end = strays[first].end;
    for (; next < strays.size() && strays[next].low < end; ++next)
      end = std::max(end, strays[next].end);
    const std::uint64_t start = strays[first].low / usual_alignment * usual_alignment;
    // No serial of the collector's is as large as an address.
    const live_allocation made{start, start, end - start};
    for (const stray_range& each : std::span(strays).subspan(first, next - first)) {
      std::vector<live_allocation>& known = each.launch->allocations;
      const auto is_met = [&](const auto& block) { return meets(block, start, end); };
      if (known.size() < most_allocations && std::ranges::none_of(known, is_met))
        known.insert(std::ranges::upper_bound(known, start, {}, &live_allocation::address), made);
    }
  }
}

}  // namespace

void thin_requests(traced_launch& launch, std::size_t most) {
  // Every second block goes, so that those which stay are still from all over the grid.
  for (std::uint64_t step = 2;
       count_requests(launch) > most && launch.warps.size() > fewest_warps && step <= logged_blocks;
       step *= 2)
    std::erase_if(launch.warps, [&](const traced_warp& warp) { return warp.block % step != 0; });
  for (std::uint32_t kept = logged_executions / 2; count_requests(launch) > most && kept > 0;
       kept /= 2) {
    for (traced_warp& warp : launch.warps) {
      std::vector<std::uint32_t> seen(launch.instructions.size());
      std::erase_if(warp.requests,
                    [&](const traced_request& each) { return seen[each.instruction]++ >= kept; });
    }
  }
  while (count_requests(launch) > most && launch.warps.size() > 1) launch.warps.pop_back();
  if (count_requests(launch) > most) launch.warps[0].requests.resize(most);
}

std::vector<traced_kernel> assemble_kernels(const std::vector<kernel_choice>& choices,
                                            const std::vector<logged_launch>& launches,
                                            const std::filesystem::path& cubins) {
  std::uint64_t start = UINT64_MAX;
  for (const kernel_choice& each : choices) start = std::min(start, each.timed.totals.first_ns);
  const std::size_t requests_each = std::min(
      most_requests_of_a_launch, most_traced_requests / std::max<std::size_t>(launches.size(), 1));
  std::size_t instructions_left = most_traced_instructions;
  std::map<std::uint32_t, source_lines> lines;

  std::vector<traced_kernel> kernels;
  for (const auto& [timed, chosen] : choices) {
    const kernel_totals& totals = timed.totals;
    if (kernels.size() == most_traced_kernels) {
      kernels.back().name = "(all shorter kernels)";
      kernels.back().calls += totals.calls;
      kernels.back().ns += totals.ns;
      continue;
    }
    const std::string signature = demangled(timed.name);
    traced_kernel& kernel = kernels.emplace_back(
        traced_kernel{signature.substr(0, most_name_bytes), totals.calls, totals.ns,
                      totals.first_ns - start, totals.last_ns - start, totals.repeats});
    for (const chosen_call& call : chosen) {
      const auto logged = std::ranges::find_if(launches, [&](const logged_launch& each) {
        return each.facts.call == call.call.number && each.kernel == timed.name;
      });
      if (logged == launches.end() || logged->warps.empty() ||
          logged->instructions.size() > instructions_left)
        continue;
      instructions_left -= logged->instructions.size();
      traced_launch& launch = kernel.launches.emplace_back(traced_form(*logged, call, signature));
      thin_requests(launch, requests_each);
      if (const std::uint32_t cubin = logged->facts.cubin) {
        const source_lines& table =
            lines.try_emplace(cubin, fmt::format("{}.{}", cubins.string(), cubin)).first->second;
        for (traced_instruction& each : launch.instructions)
          each.source = table.line_at(timed.name, each.pc);
      }
    }
  }
  cover_unreported_memory(kernels);
  return kernels;
}

}  // namespace interlane::detail
