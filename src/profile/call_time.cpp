// The costs of memory are advise's. The constants here were fitted on an H100, to the programs that
// docs/profiling.md names.

#include "profile/call_time.hpp"

#include <cmath>
#include <map>
#include <utility>

namespace interlane::detail {
namespace {

// What limits the blocks on one multiprocessor, besides its threads.
constexpr double register_file = 65536;
constexpr double shared_memory_bytes = 228 << 10;
constexpr double most_resident_blocks = 32;

constexpr double usual_patch_cycles = 1150;
/// The patch's own time varies by about this much.
constexpr double patch_noise_cycles = 60;
/// Of a warp that runs alone, over the share of a multiprocessor's time that it takes among others.
constexpr double warps_at_full_rate = 14.3;
/// A patched warp cannot overlap its arithmetic from one access to the next, and a plain one can.
constexpr double serial_share = 0.76;
constexpr double instruction_bytes = 16;
/// More code than this between two accesses is probably jumped over.
constexpr double most_straight_instructions = 400;

/// The cycles of a multiprocessor that something takes, and those of the warp that waits for it.
struct cycle_cost {
  double issuing;
  double serial;
};
constexpr cycle_cost instruction_cost = {0, 3};
constexpr cycle_cost request_cost = {1.47, 16};
constexpr cycle_cost group_cost = {0.5, 0.5};  ///< Each group has an address of its own.
constexpr cycle_cost tile_cost = {5.7, 16};    ///< A loop must find each record's tile.

// The loads of a visit mostly overlap, and take longer if they go on to DRAM.
constexpr double first_miss_cycles = 91;
constexpr double miss_cycles = 15;
constexpr double dram_delay = 2.55;

// Real kernels, whose calls differ and take turns, against those that advise's constants are from.
constexpr double l1_factor = 1.22;
constexpr double l2_tag_factor = 1.57;
constexpr double l2_load_factor = 0.65;
constexpr double stall_factor = 3.17;
constexpr double dram_factor = 1.13;
/// L2 loses a line between these distances from its last use, in sizes of L2.
constexpr double nearest_miss = 0.34;
constexpr double farthest_hit = 0.92;
/// It loses lines between a thread's stores once the running warps hold about as much as it does.
/// Coming back to a sector then takes as long as this many stalled stores.
constexpr double least_thrashing = 0.6;
constexpr double full_thrashing = 1.2;
constexpr double stalls_of_a_return = 4;

/// L1 makes one pass in a cycle.
double cycle_us(const gpu_constants& gpu) { return gpu.l1_pass_ps * gpu.multiprocessors / 1e6; }

double waves_of(const launch_shape& shape, const gpu_constants& gpu) {
  return std::max(1.0,
                  shape.warps * shape.busy_share / (shape.resident_warps * gpu.multiprocessors));
}

/// `count` is for an average warp.
void add_cycles(call_time& time, double count, const cycle_cost& cost, const launch_shape& shape,
                const gpu_constants& gpu) {
  const double us = count * cycle_us(gpu);
  time.issuing += cost.issuing * us * shape.warps / shape.multiprocessors;
  time.serial += cost.serial * us / shape.busy_share * waves_of(shape, gpu);
}

/// `random_bytes` are all that the call picks from at random.
busy_times times_of(const stream_traffic& stream, double distance, double random_bytes,
                    double crowding, const gpu_constants& gpu) {
  const auto among = [&](double bytes) {
    return time_units(gpu, stream.moved, stream.order,
                      {stream.visits, crowding, std::max(bytes, 1.0)});
  };
  if (stream.order == access_order::random) {
    // The more often its lines are used again, the less do the other arrays push them out.
    const double uses =
        stream.visits * stream.moved.lines * gpu_line_bytes / std::max(stream.footprint, 1.0);
    return among(std::lerp(random_bytes, distance, 1 / std::max(1.0, uses)));
  }
  const double misses = ramp(distance / gpu.l2_bytes, nearest_miss, farthest_hit);
  busy_times times = among(0);
  const busy_times cold = among(gpu.l2_bytes);
  times.l2_stores += misses * stall_factor * (cold.l2_stores - times.l2_stores);
  times.dram_bytes = misses * cold.dram_bytes;
  times.dram_scatter = misses * cold.dram_scatter;
  return times;
}

}  // namespace

launch_shape shape_of(const traced_launch& launch, const gpu_constants& gpu) {
  std::map<std::uint64_t, double> executions;
  double most = 0;
  for (const traced_warp& warp : launch.warps) {
    double& sum = executions[warp.block];
    for (const std::uint64_t each : warp.executions) sum += static_cast<double>(each);
    most = std::max(most, sum);
  }
  const auto busy = std::ranges::count_if(
      executions, [&](const auto& block) { return 20 * block.second >= most; });
  const double busy_share = static_cast<double>(busy) / static_cast<double>(executions.size());
  const auto blocks = static_cast<double>(launch.blocks);
  const double busy_blocks = std::max(1.0, blocks * busy_share);
  const double block_warps = std::ceil(static_cast<double>(launch.block_threads) / warp_lanes);
  const double threads = block_warps * warp_lanes;
  const double resident =
      std::min({gpu.resident_threads / gpu.multiprocessors / threads,
                register_file / (threads * std::max(16.0, static_cast<double>(launch.registers))),
                shared_memory_bytes / static_cast<double>(launch.shared_bytes + 1024),
                most_resident_blocks, std::ceil(busy_blocks / gpu.multiprocessors)});
  return {blocks * block_warps,
          static_cast<double>(launch.warps.size()),
          block_warps,
          std::max(1.0, std::floor(resident)) * block_warps,
          std::min(gpu.multiprocessors, busy_blocks),
          busy_share};
}

double patch_cycles_in(const trace_data& traced) {
  // Most accesses follow another at once.
  std::vector<double> gaps;
  for (const traced_kernel& kernel : traced.kernels) {
    for (const traced_launch& launch : kernel.launches) {
      for (const traced_instruction& each : launch.instructions) {
        if (each.cycles > 0 && &each != launch.instructions.data())
          gaps.push_back(static_cast<double>(each.cycles));
      }
    }
  }
  std::ranges::sort(gaps);
  return gaps.size() < 16 ? usual_patch_cycles : gaps[gaps.size() / 3] + 15;
}

call_time arithmetic_of(const traced_launch& launch, const launch_shape& shape, double patch_cycles,
                        const gpu_constants& gpu) {
  const auto beyond_patch = [&](std::uint64_t cycles) {
    return std::max(0.0, static_cast<double>(cycles) - patch_cycles - patch_noise_cycles);
  };
  double cycles = 0;
  double instructions = 0;
  for (const traced_warp& warp : launch.warps) {
    std::uint64_t last_pc = 0;
    double last_runs = 1;
    for (std::size_t i = 0; i < launch.instructions.size(); ++i) {
      const traced_instruction& each = launch.instructions[i];
      const auto runs = static_cast<double>(warp.executions[i]);
      const auto code = static_cast<double>(each.pc - std::exchange(last_pc, each.pc));
      instructions += std::min(runs, std::exchange(last_runs, std::max(runs, 1.0))) *
                      std::min(code / instruction_bytes, most_straight_instructions);
      if (runs == 0) continue;
      cycles += beyond_patch(each.cycles) +
                (runs - 1) * beyond_patch(each.loop_cycles != 0 ? each.loop_cycles : each.cycles);
    }
  }
  call_time time{.starting = shape.warps * warp_lanes * gpu.thread_ps / 1e6};
  add_cycles(time, cycles / shape.sampled_warps, {1 / warps_at_full_rate, serial_share}, shape,
             gpu);
  add_cycles(time, instructions / shape.sampled_warps, instruction_cost, shape, gpu);
  return time;
}

call_time with_memory(call_time time, std::span<const array_load> arrays, const launch_shape& shape,
                      const gpu_constants& gpu) {
  double random_bytes = 0;
  warp_counts counts;
  for (const array_load& array : arrays) {
    counts += array.counts;
    double most = 0;
    for (const stream_traffic& each : array.streams) {
      if (each.order == access_order::random) most = std::max(most, each.footprint);
      add_cycles(time, each.moved.requests * each.visits / shape.warps, request_cost, shape, gpu);
    }
    random_bytes += most;
  }
  add_cycles(time, counts.further_groups, group_cost, shape, gpu);
  add_cycles(time, counts.tiles_sought, tile_cost, shape, gpu);

  busy_times busy;
  const double crowding = std::max(1.0, gpu.multiprocessors / shape.multiprocessors);
  for (const array_load& array : arrays) {
    for (const stream_traffic& stream : array.streams) {
      for (const reuse& each : array.reuses)
        busy += times_of(stream, each.distance, random_bytes, crowding, gpu) *= each.share;
    }
  }
  const double running = std::min(shape.warps, shape.resident_warps * gpu.multiprocessors);
  const double held = counts.held_lines / shape.busy_share * gpu_line_bytes * running;
  busy.dram_scatter += ramp(held / gpu.l2_bytes, least_thrashing, full_thrashing) * counts.returns *
                       shape.warps * stalls_of_a_return * gpu.stalled_store_ps;
  const double all_from_dram = busy.l2_loads / gpu.l2_load_ps * sector_bytes * gpu.dram_byte_ps;
  const double delay =
      1 + dram_delay * std::min(1.0, busy.dram_bytes / std::max(all_from_dram, 1.0));
  time.waiting = (counts.missing_visits * first_miss_cycles + counts.misses * miss_cycles) * delay /
                 shape.busy_share * waves_of(shape, gpu) * cycle_us(gpu);

  busy *= 1e-6;
  time.l1 = l1_factor * busy.l1;
  time.l2_loads = l2_tag_factor * busy.l2_tags + l2_load_factor * busy.l2_loads;
  time.l2_stores = busy.l2_stores;
  time.dram_bytes = dram_factor * busy.dram_bytes;
  time.dram_scatter = busy.dram_scatter;
  return time;
}

}  // namespace interlane::detail
