#include "profile/replay.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <unordered_set>
#include <utility>

#include "profile/records.hpp"

namespace interlane::detail {
namespace {

constexpr double l1_bytes = 200e3;

constexpr double warp_counts::* counted_parts[] = {
    &warp_counts::misses,       &warp_counts::missing_visits, &warp_counts::further_groups,
    &warp_counts::tiles_sought, &warp_counts::returns,        &warp_counts::held_lines};

struct moved_request {
  std::size_t group;
  request lanes;
};

/// Turns a request into those for the same bytes in another layout.
class request_mover {
 public:
  explicit request_mover(const geometry& shape)
      : shape_(shape),
        stays_(shape.rule == "aos"),
        leaf_at_(stays_ ? 0 : shape.record.size(), no_leaf) {
    const std::span<const leaf> leaves = shape.record.leaves();
    for (std::size_t i = 0; !stays_ && i < leaves.size(); ++i) {
      places_.emplace_back(shape, i);
      std::fill_n(&leaf_at_[leaves[i].offset], leaves[i].type.size, i);
    }
  }

  std::vector<moved_request> move(const stream_request& given) const {
    std::vector<moved_request> made;
    if (stays_) {
      made.push_back({0, {{}, given.instruction->bytes}});
      std::ranges::copy(given.offsets, made[0].lanes.addresses.begin());
    } else {
      const std::vector<byte_span> used = used_spans(*given.instruction);
      for (std::size_t lane = 0; lane < given.offsets.size(); ++lane)
        add_lane(made, lane, given.offsets[lane], used);
    }
    // The counter wants 32 lanes with rising addresses. Lanes that repeat another cost nothing.
    for (moved_request& each : made) {
      lane_values& at = each.lanes.addresses;
      const auto end = at.begin() + std::ssize(given.offsets);
      std::sort(at.begin(), end);
      std::fill(end, at.end(), *(end - 1));
    }
    return made;
  }

 private:
  static constexpr std::size_t no_leaf = SIZE_MAX;

  /// A thread takes each leaf by itself, in pieces of its alignment. The first lane says how many
  /// requests that makes.
  void add_lane(std::vector<moved_request>& made, std::size_t lane, std::uint64_t offset,
                std::span<const byte_span> used) const {
    const std::size_t record_bytes = shape_.record.size();
    std::size_t next = 0;
    for (const byte_span& span : used) {
      for (std::uint64_t at = offset + span.offset, end = at + span.size; at < end;) {
        const std::size_t index = leaf_at_[at % record_bytes];
        if (index == no_leaf) {
          ++at;
          continue;
        }
        const leaf& value = shape_.record.leaves()[index];
        const std::size_t inside = at % record_bytes - value.offset;
        const std::size_t piece = std::size_t{1}
                                  << std::countr_zero(inside | std::bit_floor(end - at) |
                                                      value.type.alignment | widest_access);
        const std::size_t address = places_[index].offset_of(at / record_bytes) + inside;
        if (lane == 0) {
          made.push_back({places_[index].group, {{}, piece}});
          made.back().lanes.addresses.fill(address);
        } else if (next < made.size()) {
          const bool is_elsewhere = places_[index].group != made[next].group;
          made[next].lanes.addresses[lane] =
              address + (is_elsewhere ? (places_[index].group + 1) << 44 : 0);
        }
        ++next;
        at += piece;
      }
    }
  }

  const geometry& shape_;
  bool stays_;
  std::vector<std::size_t> leaf_at_;  ///< For each byte of the record.
  std::vector<placed_leaf> places_;
};

using sector_set = std::unordered_set<std::size_t>;

struct replayed_warp {
  traffic moved = {};  ///< In all.
  warp_counts counts = {};
  double visits = 0;
  double unshared_sectors = 0;  ///< Loaded from L2 if L1 kept nothing from one visit to the next.
  sector_set loaded = {};
  double lines = 0;
};

/// The loads of one record, up to a store.
struct record_visit {
  sector_set sectors;
  double misses = 0;
};

/// `sectors` are those of one load, which `given` became. `of_record` has those of all visits to
/// its record.
void note_load(replayed_warp& done, record_visit& visit, sector_set& of_record,
               const stream_request& given, std::size_t group,
               std::span<const std::size_t> sectors) {
  bool misses = false;
  for (const std::size_t sector : sectors) {
    const std::size_t key = sector + (group << 48);
    if (!visit.sectors.insert(key).second) continue;
    done.unshared_sectors += given.weight;
    if (done.loaded.insert(key).second) misses = true;
    if (!of_record.insert(key).second) done.counts.returns += given.weight;
  }
  if (misses) ++visit.misses;
}

replayed_warp replay_warp(const access_stream& stream, const stream_warp& warp,
                          const geometry& shape, const request_mover& mover) {
  // What a loop does stands for more than what is outside it, so the two are counted apart.
  std::map<int, std::vector<const stream_request*>> by_weight;
  for (const stream_request& each : warp.requests)
    by_weight[std::ilogb(each.weight)].push_back(&each);
  const std::size_t record_bytes = shape.record.size();
  replayed_warp done;
  for (const auto& [magnitude, requests] : by_weight) {
    const double seen_visits = count_visits(requests, record_bytes, false);
    std::map<std::size_t, group_sample> groups;
    // The compiler may mix the loads of several visits. The first lane's record tells them apart.
    std::map<std::pair<std::size_t, std::uint32_t>, record_visit> visits;
    std::map<std::size_t, sector_set> of_records;
    double weight = 0;
    for (const stream_request* each : requests) {
      weight += each->weight / static_cast<double>(requests.size());
      const std::size_t record = each->offsets[0] / record_bytes;
      record_visit& own = visits[{record, each->round}];
      for (const auto& [group, lanes] : mover.move(*each)) {
        if (each->instruction->writes) groups[group].stores.add(lanes);
        if (!each->instruction->reads) continue;
        sampled_requests& loads = groups[group].loads;
        const std::size_t before = loads.sectors.size();
        loads.add(lanes);
        note_load(done, own, of_records[record], *each, group,
                  std::span(loads.sectors).subspan(before));
      }
    }
    const bool loops = visits.begin()->first.first != visits.rbegin()->first.first;
    for (const auto& [record, each] : visits) {
      done.counts.misses += weight * each.misses;
      if (each.misses > 0) done.counts.missing_visits += weight;
      if (shape.width > 1 && loops) done.counts.tiles_sought += weight;
      if (groups.size() > 1)
        done.counts.further_groups += weight * static_cast<double>(groups.size() - 1);
    }
    for (auto& [group, seen] : groups) {
      for (sampled_requests* each : {&seen.loads, &seen.stores}) {
        each->finish();
        each->scale = 1 / seen_visits;
      }
      seen.record_bytes = record_bytes_in(shape, group);
      seen.spanned_records =
          std::max<double>(seen_visits, warp_lanes) * static_cast<double>(stream.stride);
      seen.is_random = stream.order == access_order::random;
      traffic moved = count_traffic(seen);
      done.lines += moved.lines * seen_visits;
      done.moved += moved *= seen_visits * weight;
    }
    done.visits += seen_visits * weight;
    done.counts.held_lines = done.lines / std::max(1.0, seen_visits / warp_lanes);
  }
  return done;
}

/// The traffic of going through the records once, in order.
traffic sweep_of(const geometry& shape, const std::set<byte_span>& read,
                 const std::set<byte_span>& written, std::size_t stride = 1) {
  return traffic_of(shape, {leaves_under(shape.record, read), leaves_under(shape.record, written),
                            stride == 1 ? access_order::linear : access_order::strided, 1, 1,
                            std::min(stride, most_repeats)});
}

double dram_bytes_of(const traffic& moved) { return moved.read_bytes + moved.written_bytes; }

struct replayed_stream {
  stream_traffic counted;
  warp_counts counts;
};

replayed_stream replay_stream(const access_stream& stream, const geometry& shape,
                              const request_mover& mover, const launch_shape& launch) {
  traffic moved;
  double visits = 0;
  warp_counts counts;
  double unshared = 0;
  double lines = 0;
  double compared = 0;
  double common = 0;
  replayed_warp last;
  for (std::size_t i = 0; i < stream.warps.size(); ++i) {
    replayed_warp warp = replay_warp(stream, stream.warps[i], shape, mover);
    moved += warp.moved;
    visits += warp.visits;
    counts += warp.counts;
    unshared += warp.unshared_sectors;
    lines += warp.lines / static_cast<double>(stream.warps.size());
    if (i > 0 && stream.warps[i].block == stream.warps[i - 1].block) {
      compared += static_cast<double>(warp.loaded.size());
      for (const std::size_t sector : warp.loaded)
        common += static_cast<double>(last.loaded.count(sector));
    }
    last = std::move(warp);
  }

  // If two warps have this share of their sectors in common, a block's need this share of theirs.
  const double overlap = std::max(common / std::max(compared, 1.0), 1e-6);
  const bool all_share = stream.order == access_order::random || stream.shared_share > 0.9;
  const double sharers = all_share ? launch.resident_warps : launch.block_warps;
  const double needed = (1 - std::pow(1 - overlap, sharers)) / (sharers * overlap);
  // L1 serves the repeats as far as it holds what its warps have loaded.
  const double held = lines * gpu_line_bytes * needed * launch.resident_warps;
  const double kept = std::min(1.0, l1_bytes / std::max(held, 1.0));
  const double sectors = std::lerp(unshared, moved.loaded_sectors * needed, kept);
  if (moved.loaded_sectors > 0 && stream.written.empty())
    moved.lines *= sectors / moved.loaded_sectors;
  moved.loaded_sectors = sectors;
  moved *= 1 / visits;
  if (stream.order == access_order::random) {
    // What many blocks ask for, such as the top of a tree, stays in L2.
    traffic cold = moved;
    moved.take_dram_of(cold *= 1 - stream.shared_share);
  }
  const double all_visits = visits * launch.warps / launch.sampled_warps;
  const double footprint =
      stream.records * sweep_of(shape, stream.read, stream.written, stream.stride).footprint;
  for (const auto count : counted_parts) counts.*count /= launch.sampled_warps;
  return {{moved, stream.order, all_visits, footprint}, counts};
}

}  // namespace

warp_counts& warp_counts::operator+=(const warp_counts& other) {
  for (const auto count : counted_parts) this->*count += other.*count;
  return *this;
}

array_traffic replay(std::span<const access_stream* const> streams, const geometry& shape,
                     const launch_shape& launch) {
  const request_mover mover(shape);
  array_traffic all;
  std::set<byte_span> read;
  std::set<byte_span> written;
  double records = 0;
  double dram_bytes = 0;
  for (const access_stream* stream : streams) {
    const auto [counted, counts] = replay_stream(*stream, shape, mover, launch);
    all.streams.push_back(counted);
    all.counts += counts;
    add_claim(all.claim, *stream, shape, counted.footprint);
    if (stream->order == access_order::random) continue;
    read.insert(stream->read.begin(), stream->read.end());
    written.insert(stream->written.begin(), stream->written.end());
    records = std::max(records, stream->records);
    dram_bytes += counted.visits * dram_bytes_of(counted.moved);
  }
  if (records == 0) return all;

  // Warps that come back to a record, or share it, find it in L2: DRAM sees one sweep at most.
  const traffic sweep = sweep_of(shape, read, written);
  if (dram_bytes <= 1.1 * records * dram_bytes_of(sweep)) return all;
  for (stream_traffic& each : all.streams) {
    if (each.order != access_order::random) each.moved.take_dram_of({});
  }
  stream_traffic& once =
      all.streams.emplace_back(stream_traffic{{}, access_order::linear, records, 0});
  once.moved.take_dram_of(sweep);
  return all;
}

}  // namespace interlane::detail
