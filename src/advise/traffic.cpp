#include "advise/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace interlane::detail {
namespace {

constexpr std::size_t sample_warps = 4;
constexpr double sample_records = sample_warps * warp_lanes;
/// Of a longer list of requests to one group, the first stand for all.
constexpr std::size_t most_sampled_pieces = 1024;
/// A miss in L2 reads this much.
constexpr std::size_t burst_bytes = 64;
/// Addresses go to one DRAM channel in stretches of about this size, so that a stream pays for a
/// scattered access once in each.
constexpr std::size_t stretch_bytes = 256;
constexpr double bytes_per_opening = 200;
/// L1 checks this many tags in a pass.
constexpr double tags_per_pass = 2;
/// L1 joins a few later stores to the first to a sector, while a request covers fewer lines than
/// these. It holds them longer where it has loaded the line.
constexpr double most_joined_stores = 2.5;
constexpr double joinable_lines = 4;
constexpr double joinable_loaded_lines = 7.5;
/// Between these lines a record, the stores in flight come to fill L2, and so stall even in a
/// stream.
constexpr double uncrowded_lines = 0.4;
constexpr double crowded_lines = 1.7;

double count_units(const sector_list& sectors, std::size_t unit_bytes) {
  double units = 0;
  std::size_t last = SIZE_MAX;
  for (const std::size_t sector : sectors) {
    const std::size_t unit = sector * sector_bytes / unit_bytes;
    if (unit != last) ++units;
    last = unit;
  }
  return units;
}

sampled_requests sample(const geometry& shape, std::span<const std::size_t> leaves,
                        access_order order, std::size_t stride) {
  sampled_requests all;
  std::size_t pieces = 0;
  for (const std::size_t leaf : leaves) {
    const std::size_t piece = piece_bytes(shape, leaf);
    const std::size_t taken =
        std::min(shape.record.leaves()[leaf].type.size / piece, most_sampled_pieces - pieces);
    if (taken == 0) break;
    pieces += taken;
    const placed_leaf place(shape, leaf);
    for (std::size_t warp = 0; warp < sample_warps; ++warp) {
      request each{records_of_warp(order, warp, stride), piece};
      for (std::size_t& at : each.addresses) at = place.offset_of(at);
      for (std::size_t i = 0; i < taken; ++i) {
        all.add(each);
        for (std::size_t& address : each.addresses) address += piece;
      }
    }
  }
  all.finish();
  if (pieces > 0) {
    all.scale = static_cast<double>(count_pieces(shape, leaves)) / static_cast<double>(pieces) /
                sample_records;
  }
  return all;
}

bool shares_a_burst(const sector_list& sectors, std::size_t sector) {
  const auto next = std::lower_bound(sectors.begin(), sectors.end(), sector & ~std::size_t{1});
  return next != sectors.end() && *next / 2 == sector / 2;
}

/// The stores to parts of some sectors.
struct partial_stores {
  double stores = 0;
  std::map<std::size_t, std::size_t> covered_bytes;

  double sectors() const { return static_cast<double>(covered_bytes.size()); }

  /// Later stores to a sector wait less than the first: the mean of both counts fits them.
  double stalls() const { return std::sqrt(stores * sectors()); }
};

class group_counter {
 public:
  explicit group_counter(const group_sample& seen)
      : seen_(seen), loads_(seen.loads), stores_(seen.stores) {}

  traffic count() const {
    const double bursts = count_units(loads_.sectors, burst_bytes);
    traffic sum{
        .requests = loads_.scale * loads_.requests + stores_.scale * stores_.requests,
        .l1_passes = loads_.scale * loads_.passes + stores_.scale * stores_.passes,
        .loaded_sectors = loads_.scale * count_units(loads_.sectors, sector_bytes),
        .read_bytes = loads_.scale * bursts * burst_bytes,
        .scattered_reads = loads_.scale * bursts * scattered_share(loads_.sectors, bursts),
        .lines = lines_touched(),
        .used_bytes = loads_.scale * loads_.bytes + stores_.scale * stores_.bytes,
    };
    if (!stores_.sectors.empty()) add_stores(sum);
    return sum;
  }

 private:
  /// The share of some accesses to DRAM that cannot follow on from another.
  double scattered_share(const sector_list& sectors, double accesses) const {
    if (seen_.is_random || accesses == 0) return 1;
    const double bytes = std::min(count_units(sectors, stretch_bytes) * stretch_bytes,
                                  seen_.record_bytes * seen_.spanned_records);
    return std::min(1.0, bytes / bytes_per_opening / accesses);
  }

  double lines_touched() const {
    sector_list both;
    std::merge(loads_.sectors.begin(), loads_.sectors.end(), stores_.sectors.begin(),
               stores_.sectors.end(), std::back_inserter(both));
    return std::max(loads_.scale, stores_.scale) * count_units(both, gpu_line_bytes);
  }

  void add_stores(traffic& sum) const {
    sector_list loaded;
    sector_list unread;
    for (const std::size_t sector : stores_.sectors) {
      (shares_a_burst(loads_.sectors, sector) ? loaded : unread).push_back(sector);
    }
    partial_stores to_loaded;
    partial_stores to_unread;
    for (const auto& [sector, bytes] : stores_.partial) {
      partial_stores& kind = shares_a_burst(loads_.sectors, sector) ? to_loaded : to_unread;
      kind.stores += 1;
      kind.covered_bytes[sector] += bytes;
    }
    const auto fills = static_cast<double>(std::ranges::count_if(
        to_unread.covered_bytes, [](const auto& at) { return at.second < sector_bytes; }));

    const double scale = stores_.scale;
    const double sectors = count_units(stores_.sectors, sector_bytes);
    const double lines = count_units(stores_.sectors, gpu_line_bytes);
    const double writes = count_units(unread, sector_bytes);
    const double updates = count_units(loaded, burst_bytes);
    const double limit = writes > sectors / 2 ? joinable_lines : joinable_loaded_lines;
    const double joined = 1 / (1 + std::pow(stores_.lines / stores_.requests / limit, 12));
    const auto sent = [&](double all, double distinct) {
      return scale * (all - joined * std::min(all - distinct, most_joined_stores * distinct));
    };
    const double scattered = scattered_share(stores_.sectors, writes + updates);
    const double stalling =
        std::lerp(scattered, 1, ramp(scale * lines, uncrowded_lines, crowded_lines));
    sum.stored_sectors = sent(static_cast<double>(stores_.sectors.size()), sectors);
    sum.stored_lines = sent(stores_.lines, lines);
    sum.written_bytes = scale * (sectors + fills) * sector_bytes;
    sum.scattered_updates = scale * scattered * updates;
    sum.scattered_writes = scale * scattered * (writes - (1 - joined) * to_unread.sectors());
    sum.stalled_stores = scale * stalling * (1 - joined) * to_unread.stalls();
    sum.late_stores = scale * to_loaded.stalls();
    sum.updated_sectors = scale * (sectors - writes);
    sum.line_sharers = sum.updated_sectors * gpu_line_bytes / seen_.record_bytes;
  }

  const group_sample& seen_;
  const sampled_requests& loads_;
  const sampled_requests& stores_;
};

/// For one visit of each thread.
traffic one_visit(const geometry& shape, std::size_t group, const kernel_use& kernel) {
  const double record_bytes = record_bytes_in(shape, group);
  const auto stride = static_cast<double>(kernel.stride);
  traffic moved =
      count_traffic({sample(shape, kernel.read, kernel.order, kernel.stride),
                     sample(shape, kernel.written, kernel.order, kernel.stride), record_bytes,
                     sample_records * stride, kernel.order == access_order::random});
  moved *= 1 / stride;
  double lines = moved.lines;
  if (kernel.order == access_order::random) {
    const sampled_requests all = sample(shape, kernel.touched(), access_order::linear, 1);
    lines = all.scale * count_units(all.sectors, gpu_line_bytes);
  }
  moved.footprint = std::min(record_bytes, lines * gpu_line_bytes);
  return moved;
}

/// For all of a thread's visits, where its loads and stores are in one order.
traffic all_visits(const geometry& shape, std::size_t group, const kernel_use& kernel) {
  const traffic once = one_visit(shape, group, kernel);
  const auto visits = static_cast<double>(kernel.visits);
  traffic moved = once;
  if (kernel.order == access_order::linear || kernel.order == access_order::strided) {
    // A thread goes on to the records of its neighbours, which L1 holds.
    moved.requests *= visits;
    moved.l1_passes *= visits;
    return moved;
  }
  moved *= visits;
  moved.footprint = once.footprint;
  if (kernel.order == access_order::random) return moved;

  // Each record comes from DRAM once, whoever asks first.
  traffic sweep = one_visit(shape, group, {kernel.read, kernel.written});
  if (kernel.order == access_order::uniform) {
    // A block goes through the records together, and L1 serves all but its first warp.
    const double sharers = kernel.visits > 1 ? block_threads : warp_lanes;
    moved.loaded_sectors = sweep.loaded_sectors * visits / sharers;
    moved.lines = sweep.lines * visits / sharers;
    if (kernel.visits == 1) sweep *= 1 / sharers;
  } else if (kernel.written.empty() && !kernel.read.empty()) {
    // L1 keeps the cluster for a block, whose visits come upon more and more of its sectors.
    const double whole = sweep.loaded_sectors * cluster_records / block_threads;
    const double needed = whole * (1 - std::exp(-moved.loaded_sectors / whole));
    moved.lines *= needed / moved.loaded_sectors;
    moved.loaded_sectors = needed;
  }
  moved.take_dram_of(sweep);
  return moved;
}

traffic group_traffic(const geometry& shape, std::size_t group, const kernel_use& kernel) {
  if (!kernel.writes_apart()) return all_visits(shape, group, kernel);
  kernel_use loads = kernel;
  loads.written.clear();
  traffic moved = all_visits(shape, group, loads);
  if (kernel.written.empty()) return moved;
  // A thread's own record is in L2 as far as anybody reads it.
  kernel_use own{kernel.read, kernel.written};
  if (kernel.visits == 1) own.read.clear();
  if (kernel.order == access_order::strided) own.order = kernel.order, own.stride = kernel.stride;
  traffic stores = one_visit(shape, group, own);
  own.written.clear();
  traffic unmade_loads = one_visit(shape, group, own);
  stores += unmade_loads *= -1;
  return moved += stores;
}

/// Everything that a group's traffic depends on, within one layout and kernel.
std::vector<std::size_t> signature_of(const geometry& shape, std::size_t group,
                                      const kernel_use& use) {
  std::vector<std::size_t> numbers = {static_cast<std::size_t>(shape.groups[group].tile_stride),
                                      use.read.size()};
  for (const auto* leaves : {&use.read, &use.written}) {
    for (const std::size_t leaf : *leaves) {
      numbers.insert(numbers.end(),
                     {shape.place_of_leaf(leaf).offset, shape.record.leaves()[leaf].type.size,
                      piece_bytes(shape, leaf)});
    }
  }
  return numbers;
}

constexpr double traffic::* summed_parts[] = {
    &traffic::requests,         &traffic::l1_passes,       &traffic::loaded_sectors,
    &traffic::stored_sectors,   &traffic::stored_lines,    &traffic::read_bytes,
    &traffic::written_bytes,    &traffic::scattered_reads, &traffic::scattered_updates,
    &traffic::scattered_writes, &traffic::stalled_stores,  &traffic::late_stores,
    &traffic::updated_sectors,  &traffic::line_sharers,    &traffic::lines,
    &traffic::footprint,        &traffic::used_bytes};

}  // namespace

traffic& traffic::operator+=(const traffic& other) {
  for (const auto part : summed_parts) this->*part += other.*part;
  return *this;
}

traffic& traffic::operator*=(double groups) {
  for (const auto part : summed_parts) this->*part *= groups;
  return *this;
}

void traffic::take_dram_of(const traffic& other) {
  for (const auto part : {&traffic::read_bytes, &traffic::written_bytes, &traffic::scattered_reads,
                          &traffic::scattered_updates, &traffic::scattered_writes,
                          &traffic::stalled_stores, &traffic::footprint})
    this->*part = other.*part;
}

void sampled_requests::add(const request& each) {
  const auto tags = static_cast<double>(each.distinct(gpu_line_bytes));
  requests += 1;
  passes += std::max(static_cast<double>(each.bank_passes()), tags / tags_per_pass);
  lines += tags;
  std::size_t covered = 0;
  for (std::size_t lane = 0; lane < warp_lanes; ++lane) {
    const bool is_last = lane + 1 == warp_lanes;
    if (!is_last && each.addresses[lane + 1] == each.addresses[lane]) continue;
    const std::size_t sector = each.addresses[lane] / sector_bytes;
    bytes += static_cast<double>(each.size);
    covered += each.size;
    if (!is_last && each.addresses[lane + 1] / sector_bytes == sector) continue;
    sectors.push_back(sector);
    if (covered < sector_bytes) partial.emplace_back(sector, covered);
    covered = 0;
  }
}

double record_bytes_in(const geometry& shape, std::size_t group) {
  return static_cast<double>(shape.groups[group].tile_stride) / static_cast<double>(shape.width);
}

traffic count_traffic(const group_sample& seen) { return group_counter(seen).count(); }

traffic traffic_of(const geometry& shape, const kernel_use& kernel) {
  std::vector<kernel_use> parts(
      shape.groups.size(),
      {.order = kernel.order, .visits = kernel.visits, .stride = kernel.stride});
  for (const std::size_t leaf : kernel.read)
    parts[shape.place_of_leaf(leaf).group].read.push_back(leaf);
  for (const std::size_t leaf : kernel.written) {
    parts[shape.place_of_leaf(leaf).group].written.push_back(leaf);
  }
  // The thousands of columns of a wide record are of a few kinds.
  std::map<std::vector<std::size_t>, traffic> counted;
  traffic sum;
  for (std::size_t group = 0; group < parts.size(); ++group) {
    if (parts[group].read.empty() && parts[group].written.empty()) continue;
    const auto [kind, is_new] = counted.try_emplace(signature_of(shape, group, parts[group]));
    if (is_new) kind->second = group_traffic(shape, group, parts[group]);
    sum += kind->second;
  }
  sum.threads = 1 / static_cast<double>(kernel.stride);
  return sum;
}

}  // namespace interlane::detail
