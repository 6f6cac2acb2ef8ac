#include "profile/streams.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace interlane::detail {
namespace {

/// Lanes that pick from more than this are at random, however long the array is.
constexpr double most_cluster_bytes = 4 << 20;

struct lane_pattern {
  access_order order;
  std::uint64_t stride = 1;

  friend auto operator<=>(const lane_pattern&, const lane_pattern&) = default;
};

/// Twice the distance between the quartiles, which a lane that wraps around does not upset.
double spread_of(std::vector<std::uint64_t> records) {
  std::ranges::sort(records);
  const std::size_t quarter = records.size() / 4;
  return 2 * static_cast<double>(records[records.size() - 1 - quarter] - records[quarter]);
}

/// `range` is the number of records between the instruction's ends. Nothing for a single lane.
std::optional<lane_pattern> pattern_of(const std::vector<std::uint64_t>& records,
                                       std::uint32_t lanes, double range,
                                       std::uint64_t record_bytes) {
  if (records.size() < 2) return std::nullopt;
  // A few lanes may be a turn of the loop ahead.
  const auto [least, most] = std::ranges::minmax(records);
  if (most - least <= records.size() / 16) return {{access_order::uniform}};
  std::map<std::uint64_t, std::size_t> steps;
  for (std::size_t i = 1; i < records.size(); ++i) {
    const int before = std::countr_zero(lanes);
    lanes &= lanes - 1;
    const auto gap = static_cast<std::uint64_t>(std::countr_zero(lanes) - before);
    const std::uint64_t step =
        std::max(records[i], records[i - 1]) - std::min(records[i], records[i - 1]);
    // Several lanes may share a record, and still go in order.
    if (step <= gap || step % gap == 0) ++steps[std::max<std::uint64_t>(step / gap, 1)];
  }
  for (const auto& [step, pairs] : steps) {
    if (4 * pairs >= 3 * (records.size() - 1) && (step == 1 || pairs > 2))
      return {{step == 1 ? access_order::linear : access_order::strided, step}};
  }
  const double spread = spread_of(records);
  const bool is_near =
      4 * spread < range && spread * static_cast<double>(record_bytes) < most_cluster_bytes;
  return {{is_near ? access_order::clustered : access_order::random}};
}

std::vector<std::uint64_t> records_of(const stream_request& request, std::uint64_t record_bytes) {
  std::vector<std::uint64_t> records = request.offsets;
  for (std::uint64_t& each : records) each /= record_bytes;
  return records;
}

using pattern_votes = std::map<lane_pattern, std::size_t>;

/// One instruction's requests to one array.
struct instruction_use {
  pattern_votes votes = {};
  access_stream* stream = nullptr;
};

void add_spans(access_stream& stream, const stream_request& request, std::uint64_t record_bytes) {
  const traced_instruction& instruction = *request.instruction;
  const std::size_t places = std::set(request.offsets.begin(), request.offsets.end()).size();
  for (const byte_span& used : used_spans(instruction)) {
    stream.bytes += request.weight * static_cast<double>(used.size * places);
    std::optional<std::uint64_t> last;
    for (const std::uint64_t at : request.offsets) {
      const std::uint64_t offset = (at + used.offset) % record_bytes;
      if (std::exchange(last, offset) == offset) continue;
      const byte_span span{offset, std::min(used.size, record_bytes - offset)};
      if (instruction.reads) stream.read.insert(span);
      if (instruction.writes) stream.written.insert(span);
    }
  }
}

void summarise(access_stream& stream, const found_array& array) {
  const std::uint64_t size = array.record_bytes;
  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
  std::vector<double> spreads;
  std::map<std::uint64_t, std::set<std::uint64_t>> blocks_at;
  double threads = 0;
  for (const stream_warp& warp : stream.warps) {
    std::vector<const stream_request*> all;
    std::size_t lanes = 0;
    for (const stream_request& request : warp.requests) {
      all.push_back(&request);
      lanes = std::max(lanes, request.offsets.size());
      add_spans(stream, request, size);
      const std::vector<std::uint64_t> records = records_of(request, size);
      spreads.push_back(spread_of(records));
      low = std::min(low, std::ranges::min(records));
      high = std::max(high, std::ranges::max(records));
      if (stream.order == access_order::linear) continue;
      for (const std::uint64_t record : records) blocks_at[record].insert(warp.block);
    }
    stream.visits += count_visits(all, size, true);
    threads += static_cast<double>(lanes);
  }
  stream.visits /= threads;
  for (const traced_instruction* each : stream.instructions) {
    if (each->low >= array.base && each->low < array.end())
      low = std::min(low, (each->low - array.base) / size);
    if (each->high >= array.base && each->high < array.end())
      high = std::max(high, (each->high - array.base) / size);
  }
  stream.records = static_cast<double>(high - low + 1);
  std::ranges::sort(spreads);
  stream.spread = std::max(1.0, spreads[spreads.size() / 2]);
  double visits = 0;
  for (const auto& [record, blocks] : blocks_at) {
    visits += static_cast<double>(blocks.size());
    if (blocks.size() > 1) stream.shared_share += static_cast<double>(blocks.size());
  }
  stream.shared_share /= std::max(visits, 1.0);
}

}  // namespace

std::vector<byte_span> used_spans(const traced_instruction& instruction) {
  std::vector<byte_span> spans;
  for (std::uint32_t byte = 0; byte < instruction.bytes; ++byte) {
    if ((instruction.used_bytes >> byte & 1) == 0) continue;
    if (spans.empty() || spans.back().offset + spans.back().size != byte)
      spans.push_back({byte, 0});
    ++spans.back().size;
  }
  return spans;
}

double count_visits(std::span<const stream_request* const> requests, std::uint64_t record_bytes,
                    bool weighted) {
  std::map<std::pair<std::uint64_t, bool>, double> lanes;
  double most = 0;
  for (const stream_request* each : requests) {
    double& sum = lanes[{each->offsets[0] % record_bytes, each->instruction->writes}];
    sum += static_cast<double>(each->offsets.size()) * (weighted ? each->weight : 1);
    most = std::max(most, sum);
  }
  return most;
}

std::vector<access_stream> streams_of(const traced_launch& launch,
                                      std::span<const found_array> arrays) {
  struct placed_request {
    const traced_warp* warp;
    instruction_use* use;
    stream_request request;
  };
  std::map<std::pair<std::size_t, std::uint32_t>, instruction_use> uses;
  std::vector<placed_request> placed;
  for (const traced_warp& warp : launch.warps) {
    std::vector<double> logged(launch.instructions.size());
    for (const traced_request& each : warp.requests) ++logged[each.instruction];
    std::uint32_t round = 0;
    bool has_stored = false;
    for (const traced_request& each : warp.requests) {
      const bool stores = launch.instructions[each.instruction].writes;
      if (std::exchange(has_stored, stores) && !stores) ++round;
      const auto index = array_at(arrays, launch, each.addresses[0]);
      if (!index) continue;
      const found_array& array = arrays[*index];
      const traced_instruction& instruction = launch.instructions[each.instruction];
      stream_request request{
          &instruction,
          {},
          static_cast<double>(warp.executions[each.instruction]) / logged[each.instruction],
          round};
      std::uint32_t lanes = 0;
      std::uint32_t rest = each.lanes;
      for (const std::uint64_t address : each.addresses) {
        const std::uint32_t lane = rest & (0 - rest);
        rest -= lane;
        if (address < array.base || address >= array.end()) continue;
        request.offsets.push_back(address - array.base);
        lanes |= lane;
      }
      instruction_use& use = uses[{*index, each.instruction}];
      const std::uint64_t range =
          std::min((instruction.high - instruction.low) / array.record_bytes + 1, array.count);
      if (const auto pattern = pattern_of(records_of(request, array.record_bytes), lanes,
                                          static_cast<double>(range), array.record_bytes))
        ++use.votes[*pattern];
      placed.push_back({&warp, &use, std::move(request)});
    }
  }

  std::map<std::pair<std::size_t, lane_pattern>, access_stream> streams;
  std::map<std::size_t, pattern_votes> array_votes;
  for (const auto& [key, use] : uses) {
    for (const auto& [pattern, votes] : use.votes) array_votes[key.first][pattern] += votes;
  }
  for (auto& [key, use] : uses) {
    // An instruction that one lane runs at a time goes with the array's others.
    const pattern_votes& votes = use.votes.empty() ? array_votes[key.first] : use.votes;
    const auto winner = std::ranges::max_element(votes, {}, &pattern_votes::value_type::second);
    const lane_pattern pattern =
        votes.empty() ? lane_pattern{access_order::uniform} : winner->first;
    use.stream = &streams
                      .try_emplace({key.first, pattern},
                                   access_stream{key.first, pattern.order, pattern.stride})
                      .first->second;
    use.stream->instructions.insert(&launch.instructions[key.second]);
  }
  std::map<const access_stream*, const traced_warp*> last_warps;
  for (placed_request& each : placed) {
    access_stream& stream = *each.use->stream;
    if (std::exchange(last_warps[&stream], each.warp) != each.warp)
      stream.warps.push_back({each.warp->block});
    stream.warps.back().requests.push_back(std::move(each.request));
  }
  std::vector<access_stream> listed;
  for (auto& [key, stream] : streams) {
    summarise(stream, arrays[stream.array]);
    listed.push_back(std::move(stream));
  }
  return listed;
}

}  // namespace interlane::detail
