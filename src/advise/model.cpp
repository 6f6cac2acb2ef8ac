#include "advise/model.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

namespace interlane::detail {
namespace {

/// The shares of the reads and of the writes that reach DRAM.
struct miss_rates {
  double reads;
  double writes;
};

/// `fullness` is the footprint over the size of L2.
miss_rates misses(double fullness, access_order order) {
  if (order != access_order::random) {
    // A sweep that nearly fills the cache evicts each line before it comes back to it.
    const double rate = ramp(fullness, 0.56, 0.86);
    return {rate, rate};
  }
  // L2 has two halves, and a line that is read from everywhere ends up in both. One that is written
  // has a single home.
  const double reads = std::max(0.0, 1 - 0.44 / fullness);
  return {reads, reads * ramp(fullness, 0.82, 1.11)};
}

/// What picking records at random adds to loading and then storing them.
struct random_updates {
  double dropped = 0;    ///< The share whose line leaves L2 before the store arrives.
  double contended = 0;  ///< The sectors of a record whose line other threads are changing too.
};

random_updates rate_updates(const gpu_constants& gpu, const traffic& moved, double records) {
  if (moved.updated_sectors == 0) return {};
  const double in_flight = std::min(records, gpu.resident_threads);
  const double rivals = moved.line_sharers / moved.updated_sectors * in_flight / records;
  return {ramp(in_flight * moved.lines * gpu_line_bytes / gpu.l2_bytes, 0.5, 3),
          moved.updated_sectors * rivals / (rivals + 1.5)};
}

constexpr double busy_times::* busy_units[] = {&busy_times::threads,     &busy_times::l1,
                                               &busy_times::l2_tags,     &busy_times::l2_loads,
                                               &busy_times::l2_stores,   &busy_times::dram_bytes,
                                               &busy_times::dram_scatter};

}  // namespace

double overlapped(std::initializer_list<double> times, double sharpness) {
  const double longest = std::max(times);
  if (longest <= 0) return 0;
  double sum = 0;
  for (const double time : times) sum += std::pow(time / longest, sharpness);
  return longest * std::pow(sum, 1 / sharpness);
}

busy_times& busy_times::operator+=(const busy_times& other) {
  for (const auto unit : busy_units) this->*unit += other.*unit;
  return *this;
}

busy_times& busy_times::operator*=(double factor) {
  for (const auto unit : busy_units) this->*unit *= factor;
  return *this;
}

prediction busy_times::together() const {
  const double l2 = l2_tags + l2_loads + l2_stores;
  const std::pair<double, bottleneck> limits[] = {
      {threads, bottleneck::threads},
      {l1, bottleneck::l1},
      {l2, l2_loads > l2_stores ? bottleneck::l2_loads : bottleneck::l2_stores},
      {dram_bytes, bottleneck::dram_bytes},
      {dram_scatter, bottleneck::dram_scatter}};
  return {overlapped({threads, l1, l2, dram_bytes, dram_scatter}, 4.5) / 1e6,
          std::max_element(std::begin(limits), std::end(limits))->second};
}

busy_times time_units(const gpu_constants& gpu, const traffic& moved, access_order order,
                      const traffic_scale& scale) {
  const double records = scale.records;
  const double crowded = records * scale.crowding;
  const miss_rates miss = misses(scale.cached_bytes / gpu.l2_bytes, order);
  const random_updates updates =
      order == access_order::random ? rate_updates(gpu, moved, records) : random_updates{};
  const double dropped = miss.writes * updates.dropped;
  // A stalled store waits for DRAM, and holds up L2 for a part of that time.
  const double stalls =
      (miss.writes * moved.stalled_stores + dropped * moved.late_stores) * gpu.stalled_store_ps;
  const double threads = records * moved.threads * gpu.thread_ps;
  const double l1 = crowded * moved.l1_passes * gpu.l1_pass_ps;
  const double l2_tags = records * moved.lines * gpu.l2_tag_ps;
  const double l2_loads = crowded * moved.loaded_sectors * gpu.l2_load_ps;
  const double l2_stores = crowded * (moved.stored_sectors * gpu.l2_store_ps +
                                      moved.stored_lines * gpu.l2_line_ps + 0.4 * stalls) +
                           records * updates.contended * gpu.contended_store_ps;
  const double dram_bytes = records * gpu.dram_byte_ps *
                            (miss.reads * moved.read_bytes + miss.writes * moved.written_bytes);
  const double dram_scatter =
      records * (miss.reads * (moved.scattered_reads * gpu.scattered_read_ps +
                               (1 - dropped) * moved.scattered_updates * gpu.scattered_update_ps) +
                 miss.writes * moved.scattered_writes * gpu.scattered_write_ps + stalls);
  return {threads, l1, l2_tags, l2_loads, l2_stores, dram_bytes, dram_scatter};
}

prediction predict(const gpu_constants& gpu, const traffic& moved, access_order order,
                   std::size_t count) {
  const auto records = static_cast<double>(count);
  const double blocks = std::max(1.0, records / block_threads);
  const auto [work_us, limit] =
      time_units(
          gpu, moved, order,
          {records, std::max(1.0, gpu.multiprocessors / 2 / blocks), moved.footprint * records})
          .together();
  // About half of a launch is the GPU's, and adds to the work. The host's half overlaps it.
  return {overlapped({gpu.launch_us, gpu.launch_us / 2 + work_us}, 12),
          work_us < gpu.launch_us / 2 ? bottleneck::launch : limit};
}

}  // namespace interlane::detail
