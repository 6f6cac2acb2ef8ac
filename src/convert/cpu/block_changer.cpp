#include "convert/cpu/block_changer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "convert/cpu/streaming.hpp"
#include "convert/staging.hpp"
#include "interlane/base/arithmetic.hpp"
#include "interlane/device/scratch.hpp"

namespace interlane::detail::cpu {
namespace {

// A block with fewer records would not repay its calls, of which a mix of changes has more. With
// more records, a step would leave the memory idle for too long.
constexpr std::size_t least_changed_records = 64;
constexpr std::size_t least_mixed_records = 128;
constexpr std::size_t most_changed_records = 256;

constexpr std::array roles = {as_source, as_nulls, as_target};

leaf_place place_in(const route& path, role part) {
  return part == as_source ? path.from : part == as_nulls ? path.change.mask : path.to;
}

const geometry& side_of(const routing& routes, role part) {
  return part == as_target ? *routes.to : *routes.from;
}

/// Of each record. It is 0 where a route has no such part.
std::size_t bytes_in(const route& path, role part) {
  return part == as_source  ? path.source_size()
         : part == as_nulls ? std::size_t{path.change.has_nulls}
                            : path.size;
}

/// Bytes that stay as they are go as the widest words that they fill.
value_change change_of(const route& path) {
  value_change change = path.change;
  if (change.is_none())
    change.from_size = change.to_size = static_cast<std::uint8_t>(std::gcd(path.size, 8));
  return change;
}

/// The groups on one side that are changed whole: each is filled by routes with one change, which
/// are narrower on the other side and lie in lanes there. Their routes are in the group's order.
std::map<std::size_t, std::vector<route>> uniform_groups(const routing& routes, role part) {
  const role other = part == as_source ? as_target : as_source;
  const geometry& shape = side_of(routes, part);
  if (shape.width > 1) return {};
  std::map<std::size_t, std::vector<route>> groups;
  for (const route& path : routes.routes) {
    if (bytes_in(path, part) > 0) groups[place_in(path, part).group].push_back(path);
  }
  for (auto group = groups.begin(); group != groups.end();) {
    std::vector<route>& members = group->second;
    std::ranges::sort(members, {}, [&](const route& path) { return place_in(path, part); });
    std::size_t end = 0;
    const auto continues = [&](const route& path) {
      const std::size_t start = std::exchange(end, end + bytes_in(path, part));
      return place_in(path, part).offset == start && path.change.can_join() &&
             path.change == members[0].change && bytes_in(path, other) < bytes_in(path, part) &&
             in_lanes(side_of(routes, other), place_in(path, other), bytes_in(path, other));
    };
    const bool is_uniform = members.size() > 1 && std::ranges::all_of(members, continues) &&
                            std::cmp_equal(end, shape.groups[group->first].tile_stride);
    group = is_uniform ? std::next(group) : groups.erase(group);
  }
  return groups;
}

/// Puts bits, which `from` has in their places, into each record's number.
template <class Word>
void merge_bits(const route& path, const std::byte* from, const records& to, std::size_t count) {
  const auto kept = static_cast<Word>(~path.change.stored_bit_mask());
  const std::ptrdiff_t step =
      to.shape->width == 1 ? to.shape->groups[path.to.group].tile_stride : sizeof(Word);
  for (std::size_t done = 0; done < count;) {
    std::byte* at = value_at(to, path.to, sizeof(Word), done);
    const std::size_t end = done + std::min(to.from(done).room_in_tile(), count - done);
    for (std::ptrdiff_t offset = 0; done < end; ++done, offset += step) {
      Word old;
      Word bits;
      std::memcpy(&old, at + offset, sizeof old);
      std::memcpy(&bits, from + done * sizeof bits, sizeof bits);
      bits |= old & kept;
      std::memcpy(at + offset, &bits, sizeof bits);
    }
  }
}

}  // namespace

block_plan::block_plan(const routing& routes, block_kind kind) {
  column_maker read(routes.from->record);
  column_maker written(routes.to->record);
  std::vector<route> inward;
  std::vector<route> outward;
  const auto add_column = [&](const route& path, role part) {
    const geometry& shape = side_of(routes, part);
    const leaf_place place = place_in(path, part);
    const std::size_t size = bytes_in(path, part);
    const bool has_packets = shape.width == 1
                                 ? in_lanes(shape, place, size)
                                 : kind == block_kind::whole && shape.width % packet_numbers == 0 &&
                                       !path.change.puts_bits();
    if (size == 0 || has_packets || (part == as_target && path.change.puts_bits()))
      return no_column;
    return part == as_target
               ? outward.emplace_back(route{written.add(size), place, size}).from.group
               : inward.emplace_back(route{place, read.add(size), size}).to.group;
  };
  const auto add_group = [&](const std::vector<route>& members, role part) {
    route& joined = paths.emplace_back(members[0]);
    for (std::size_t i = 1; i < members.size(); ++i) joined.size += members[i].size;
    const role other = part == as_source ? as_target : as_source;
    leaf_place place = (other == as_target ? written : read).add(bytes_in(joined, other));
    columns.push_back({no_column, no_column, no_column});
    columns.back()[other] = place.group;
    for (const route& path : members) {
      const std::size_t size = bytes_in(path, other);
      other == as_target ? outward.push_back({place, path.to, size})
                         : inward.push_back({path.from, place, size});
      place.offset += size;
    }
  };
  const auto sources = uniform_groups(routes, as_source);
  const auto targets = uniform_groups(routes, as_target);
  for (const auto& [group, members] : sources) add_group(members, as_source);
  for (const auto& [group, members] : targets) add_group(members, as_target);
  for (const route& path : routes.routes) {
    if ((!path.change.is_constant() && sources.contains(path.from.group)) ||
        targets.contains(path.to.group))
      continue;
    paths.push_back(path);
    columns.push_back(
        {add_column(path, as_source), add_column(path, as_nulls), add_column(path, as_target)});
  }
  const std::size_t record_bytes = routes.source_bytes + routes.record_bytes;
  std::size_t most = std::max<std::size_t>(1, largest_block_bytes / record_bytes);
  if (!inward.empty()) {
    const shared_geometry shape = std::move(read).finish();
    reader.emplace(shape, engine(join_routes(routes.from, shape, std::move(inward))));
    most = std::min(most, reader->mover.most_bound_records());
  }
  if (!outward.empty()) {
    const shared_geometry shape = std::move(written).finish();
    writer.emplace(shape, engine(join_routes(shape, routes.to, std::move(outward))));
    most = std::min(most, writer->mover.most_bound_records());
  }

  const bool is_mixed =
      std::ranges::any_of(paths, [&](const route& path) { return path.change != paths[0].change; });
  const std::size_t least = is_mixed ? least_mixed_records : least_changed_records;
  // The rest of the first-level cache is for the columns, the next block and the other image.
  length = std::min(
      std::clamp(block_sizes().first_level_bytes / 3 / record_bytes, least, most_changed_records),
      most);
  if (kind == block_kind::whole) {
    const std::size_t unit =
        std::lcm(std::lcm(whole_line_records(*routes.to), routes.from->width), packet_numbers);
    length = unit > most ? 0 : std::max(unit, length / unit * unit);
  }

  using job_key = std::tuple<change_steps, std::array<std::uint64_t, 3>, decltype(job::advances)>;
  std::map<job_key, std::size_t> known;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const route& path = paths[i];
    job next{change_of(path), {}, {}};
    for (const role part : roles) {
      const geometry& shape = side_of(routes, part);
      if (columns[i][part] != no_column || bytes_in(path, part) == 0) continue;
      next.advances[part] =
          shape.groups[place_in(path, part).group].tile_stride * (length / shape.width);
    }
    const value_change& change = next.change;
    const auto [place, is_new] = known.emplace(
        job_key{change, {change.scale, change.offset, change.missing}, next.advances}, jobs.size());
    if (is_new) jobs.push_back(next);
    // An unchanged route between two columns needs only one.
    if (!change.is_none() || std::ranges::count(columns[i], no_column) > 1)
      jobs[place->second].routes.push_back(i);
  }
  std::erase_if(jobs, [](const job& each) { return each.routes.empty(); });
}

block_changer::block_changer(const routing& routes, const block_plan& plan, std::size_t count)
    : routes_(routes), plan_(plan), kernels_(active_kernels()) {
  jobs_.reserve(plan.jobs.size());
  for (const block_plan::job& each : plan.jobs)
    jobs_.push_back({column_change(each.change, kernels_)});
  // The spare line puts the columns in different cache sets, and takes stores that overrun.
  const auto room = [&](std::size_t size) {
    return round_up(std::min(plan.length, count) * size + segment_bytes, line_bytes) | line_bytes;
  };
  const auto place_columns = [&](auto place) {
    for (auto [side, bases] : {std::pair(&plan.reader, &read_), {&plan.writer, &written_}}) {
      if (!*side) continue;
      bases->resize((*side)->columns->groups.size());
      for (std::size_t i = 0; i < bases->size(); ++i)
        place((*bases)[i], room((*side)->columns->groups[i].tile_stride));
    }
    place(bits_, room(sizeof(std::uint64_t)));
  };
  std::size_t bytes = 0;
  place_columns([&](std::byte*& /*base*/, std::size_t size) { bytes += size; });
  memory_ = borrow_memory(bytes, device::cpu, nullptr);
  place_columns([&, next = memory_.get()](std::byte*& base, std::size_t size) mutable {
    base = std::exchange(next, next + size);
  });
  for (std::size_t i = 0; i < plan.paths.size(); ++i) {
    const auto [read, nulls, written] = plan.columns[i];
    if (plan.paths[i].change.is_none() && std::max(read, written) != block_plan::no_column)
      written_[written] = read_[read];
  }
}

/// Where the block that starts `side` has a route's number. It is null if there is none.
std::byte* block_changer::address(std::size_t route, role part, const records& side,
                                  std::size_t number) const {
  const detail::route& path = plan_.paths[route];
  const std::size_t size = bytes_in(path, part);
  if (size == 0 || side.bases == nullptr) return nullptr;
  const std::size_t column = plan_.columns[route][part];
  const std::size_t byte = number * size * change_of(path).to_size / path.size;
  if (column != block_plan::no_column) return (part == as_target ? written_ : read_)[column] + byte;
  return value_at(side, place_in(path, part), size, byte / size) + byte % size;
}

bool block_changer::put_bits(const records& from, const records& to, std::size_t count) {
  bool all_fit = true;
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    if (!plan_.jobs[job].change.puts_bits()) continue;
    for (const std::size_t i : plan_.jobs[job].routes) {
      const route& path = plan_.paths[i];
      all_fit &= jobs_[job].change.run({address(i, as_source, from), address(i, as_nulls, from)},
                                       bits_, count);
      const auto merge = path.size == 1   ? merge_bits<std::uint8_t>
                         : path.size == 2 ? merge_bits<std::uint16_t>
                         : path.size == 4 ? merge_bits<std::uint32_t>
                                          : merge_bits<std::uint64_t>;
      if (to.bases) merge(path, bits_, to, count);
    }
  }
  return all_fit;
}

bool block_changer::run(const records& from, const records& to, std::size_t count) {
  if (const auto& reader = plan_.reader)
    reader->mover.run_serial(from, {reader->columns.get(), read_.data(), 0}, count, stores::cached);
  bool all_fit = true;
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    const value_change& change = plan_.jobs[job].change;
    if (change.puts_bits()) continue;
    for (const std::size_t i : plan_.jobs[job].routes) {
      all_fit &= jobs_[job].change.run({address(i, as_source, from), address(i, as_nulls, from)},
                                       address(i, as_target, to),
                                       count * (plan_.paths[i].size / change.to_size));
    }
  }
  if (const auto& writer = plan_.writer; writer && to.bases)
    writer->mover.run_serial({writer->columns.get(), written_.data(), 0}, to, count,
                             stores::cached);
  return (!routes_.puts_bits || put_bits(from, to, count)) && all_fit;
}

void block_changer::list_packets(role part, std::size_t which, const records& side) {
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    const auto& [change, routes, advances] = plan_.jobs[job];
    std::vector<std::uintptr_t>& packets = jobs_[job].packets[part + which];
    packets.clear();
    if (change.puts_bits() || address(routes[0], part, side) == nullptr) continue;
    for (const std::size_t i : routes) {
      const std::size_t numbers = plan_.length * (plan_.paths[i].size / change.to_size);
      for (std::size_t next = 0; next < numbers; next += packet_numbers)
        packets.push_back(address_of(address(i, part, side, next)));
    }
  }
}

void block_changer::bind_source(const records& from) {
  scratch_ = std::make_unique_for_overwrite<scratch_columns>();
  source_.first = from;
  if (const auto& reader = plan_.reader) {
    source_.shape =
        reader->mover.bind(kernels_, source_.calls.emplace(kernels_, *scratch_), from,
                           {reader->columns.get(), read_.data(), 0}, plan_.length, owner::target);
  }
  list_packets(as_source, 0, from);
  list_packets(as_nulls, 0, from);
}

void block_changer::bind_target(std::size_t which, const records& to) {
  bound_side& target = targets_[which];
  target.first = to;
  if (const auto& writer = plan_.writer; writer && to.bases) {
    target.shape = writer->mover.bind(kernels_, target.calls.emplace(kernels_, *scratch_),
                                      {writer->columns.get(), written_.data(), 0}, to, plan_.length,
                                      owner::source);
  }
  list_packets(as_target, which, to);
}

bool block_changer::run(std::size_t from, std::size_t which, std::size_t to, pacer& pace) {
  // A mover looks ahead only within its own block, since the pacer asks for the next one's lines.
  const auto move = [&](const bound_side& side, std::size_t index) {
    const block part{static_cast<std::ptrdiff_t>(index * side.shape.runs), side.shape.runs,
                     side.shape.length};
    movers_work_.lookahead = address_of(side.first.tile(0, index * plan_.length));
    side.calls->run(part, movers_work_, pace);
  };
  if (source_.calls) move(source_, from);
  bool all_fit = true;
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    const auto& [change, packets] = jobs_[job];
    const auto& advances = plan_.jobs[job].advances;
    const auto stretch_of = [&](role part, std::size_t list, std::size_t index, std::size_t first) {
      return packet_list{index * advances[part],
                         packets[list].empty() ? nullptr : &packets[list][first]};
    };
    const std::size_t count =
        std::max(packets[as_source].size(), packets[as_target + which].size());
    std::size_t most = stretch_packets;
    while (most > 1 && most * change.packet_cost() > pace.step_bytes()) most /= 2;
    for (std::size_t done = 0; done < count; done += most) {
      const std::size_t now = std::min(most, count - done);
      all_fit &= change.run(stretch_of(as_source, as_source, from, done),
                            stretch_of(as_nulls, as_nulls, from, done),
                            stretch_of(as_target, as_target + which, to, done), now);
      pace.spend(now * change.packet_cost());
    }
  }
  const bound_side& target = targets_[which];
  if (target.calls) move(target, to);
  if (!routes_.puts_bits) return all_fit;
  return put_bits(source_.first.from(from * plan_.length), target.first.from(to * plan_.length),
                  plan_.length) &&
         all_fit;
}

}  // namespace interlane::detail::cpu
