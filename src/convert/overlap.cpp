#include "convert/overlap.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>
#include <vector>

#include "base/fail.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {
namespace {

/// The addresses from a group's first byte in use to its last.
struct extent {
  std::uintptr_t begin;
  std::uintptr_t end;
  const records* side;
  std::size_t group;

  const group_geometry& shape() const { return side->shape->groups[group]; }
};

std::string name_of(const extent& range) {
  const geometry& shape = *range.side->shape;
  const auto first = std::ranges::find_if(
      shape.runs, [&](const leaf_run& run) { return run.place.group == range.group; });
  return quote(name_at(shape.record, first->offset));
}

template <class Visit>
void for_each_extent(const records& side, std::size_t count, const Visit& visit) {
  const auto first_tile = static_cast<std::ptrdiff_t>(side.first / side.shape->width);
  const auto last_tile = static_cast<std::ptrdiff_t>((side.first + count - 1) / side.shape->width);
  std::size_t group = 0;
  for (const group_geometry& shape : side.shape->groups) {
    const auto base = reinterpret_cast<std::uintptr_t>(side.bases[group]);
    const std::uintptr_t first = base + first_tile * shape.tile_stride;
    const std::uintptr_t last = base + last_tile * shape.tile_stride;
    visit(extent{std::min(first, last) + shape.begin, std::max(first, last) + shape.end, &side,
                 group++});
  }
}

/// The usual case, which needs no sorting: the destination's groups follow each other, and the
/// source lies outside them all.
bool plainly_apart(const records& from, const records& to, std::size_t count) {
  bool apart = true;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
  for_each_extent(to, count, [&](const extent& range) {
    apart &= range.shape().owned && range.begin >= end;
    begin = std::min(begin, range.begin);
    end = range.end;
  });
  for_each_extent(from, count,
                  [&](const extent& range) { apart &= range.end <= begin || range.begin >= end; });
  return apart;
}

/// The bytes of a tile that a conversion reads or writes in one group.
struct tile_run {
  std::size_t offset;
  std::size_t bytes;
};

using runs_by_group = std::vector<std::vector<tile_run>>;

runs_by_group used_runs(const routing& routes, bool source) {
  const geometry& shape = source ? *routes.from : *routes.to;
  runs_by_group runs(shape.groups.size());
  for (const route& path : routes.routes) {
    const leaf_place& place = source ? path.from : path.to;
    const std::size_t size = source ? path.source_size() : path.size;
    if (size > 0) runs[place.group].push_back({place.offset, size * shape.width});
    if (source && path.change.has_nulls)
      runs[path.change.mask.group].push_back({path.change.mask.offset, shape.width});
  }
  return runs;
}

/// Whether two groups whose extents meet still share no byte: they are different records of the
/// same tiles, or different parts of the same records.
bool interleave(const extent& written, std::span<const tile_run> writes, const extent& other,
                std::span<const tile_run> uses, std::size_t count) {
  const records& a = *written.side;
  const records& b = *other.side;
  const std::ptrdiff_t stride = written.shape().tile_stride;
  if (stride == 0 || stride != other.shape().tile_stride || a.shape->width != b.shape->width)
    return false;
  const std::ptrdiff_t distance = b.bases[other.group] - a.bases[written.group];
  if (distance == 0 && std::max(a.first, b.first) - std::min(a.first, b.first) >= count)
    return true;
  if (written.shape().owned) return false;  // Its padding may be written too.

  // Offsets are compared modulo the stride. Each written run is also entered one stride earlier and
  // one later, so that no comparison has to wrap around.
  const std::ptrdiff_t period = std::abs(stride);
  std::map<std::ptrdiff_t, std::ptrdiff_t> begin_by_end;
  for (const auto [offset, bytes] : writes) {
    for (const std::ptrdiff_t shift : {-period, std::ptrdiff_t{0}, period}) {
      const std::ptrdiff_t begin = static_cast<std::ptrdiff_t>(offset) % period + shift;
      begin_by_end[begin + static_cast<std::ptrdiff_t>(bytes)] = begin;
    }
  }
  return std::none_of(uses.begin(), uses.end(), [&](const tile_run& use) {
    const std::ptrdiff_t begin =
        ((distance + static_cast<std::ptrdiff_t>(use.offset)) % period + period) % period;
    const auto next = begin_by_end.upper_bound(begin);
    return next != begin_by_end.end() &&
           next->second < begin + static_cast<std::ptrdiff_t>(use.bytes);
  });
}

void sort_by_begin(std::vector<extent>& extents) {
  std::sort(extents.begin(), extents.end(),
            [](const extent& a, const extent& b) { return a.begin < b.begin; });
}

/// `from` may be null.
void check_extents(const routing& routes, const records* from, const records& to,
                   std::size_t count) {
  std::vector<extent> extents;
  const runs_by_group reads = used_runs(routes, true);
  const runs_by_group writes = used_runs(routes, false);
  const auto runs_of = [&](const extent& range) -> std::span<const tile_run> {
    return (range.side == &to ? writes : reads)[range.group];
  };
  const auto add = [&](const extent& range) {
    if (!runs_of(range).empty()) extents.push_back(range);
  };
  extents.reserve(routes.from->groups.size() + to.shape->groups.size());
  for_each_extent(to, count, add);
  for (const extent& range : extents) {
    const group_geometry& shape = range.shape();
    if (count > 1 &&
        static_cast<std::size_t>(std::abs(shape.tile_stride)) < shape.end - shape.begin) {
      fail(
          "the destination's records overlap each other: field {} takes {} bytes, but its stride "
          "is {}",
          name_of(range), shape.end - shape.begin, shape.tile_stride);
    }
  }
  if (from != nullptr) for_each_extent(*from, count, add);

  sort_by_begin(extents);
  for (auto a = extents.begin(); a != extents.end(); ++a) {
    for (auto b = a + 1; b != extents.end() && b->begin < a->end; ++b) {
      const extent& written = a->side == &to ? *a : *b;
      const extent& other = a->side == &to ? *b : *a;
      if (written.side != &to ||
          interleave(written, runs_of(written), other, runs_of(other), count))
        continue;
      if (a->side == b->side) {
        fail("the destination's fields {} and {} overlap", name_of(*a), name_of(*b));
      }
      fail(
          "the source and the destination overlap, at their fields {} and {}; convert into a "
          "separate buffer",
          name_of(other), name_of(written));
    }
  }
}

}  // namespace

void check_apart(const routing& routes, const records& from, const records& to, std::size_t count) {
  if (!plainly_apart(from, to, count)) check_extents(routes, &from, to, count);
}

void check_distinct(const shared_geometry& shape, const records& to, std::size_t count) {
  if (count > 0 && !shape->rule) check_extents(copying_routes(shape), nullptr, to, count);
}

}  // namespace interlane::detail

bool interlane::may_overlap(const dynamic_view& a, const dynamic_view& b) {
  using namespace detail;
  if (a.empty() || b.empty()) return false;
  const records sides[] = {view_access::stored_records(a), view_access::stored_records(b)};
  std::vector<extent> extents;
  const auto add = [&](const extent& range) { extents.push_back(range); };
  for_each_extent(sides[0], a.size(), add);
  for_each_extent(sides[1], b.size(), add);
  sort_by_begin(extents);
  std::uintptr_t ends[] = {0, 0};
  for (const extent& range : extents) {
    const std::ptrdiff_t side = range.side - sides;
    if (range.begin < ends[1 - side]) return true;
    ends[side] = std::max(ends[side], range.end);
  }
  return false;
}
