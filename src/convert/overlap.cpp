#include "convert/overlap.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>
#include <utility>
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
  const auto tile_of = [width = side.shape->width](std::size_t record) {
    return static_cast<std::ptrdiff_t>(width == 1 ? record : record / width);
  };
  const std::ptrdiff_t first_tile = tile_of(side.first);
  const std::ptrdiff_t last_tile = tile_of(side.first + count - 1);
  std::size_t group = 0;
  for (const group_geometry& shape : side.shape->groups) {
    const auto base = reinterpret_cast<std::uintptr_t>(side.bases[group]);
    const std::uintptr_t first = base + first_tile * shape.tile_stride;
    const std::uintptr_t last = base + last_tile * shape.tile_stride;
    visit(extent{std::min(first, last) + shape.begin, std::max(first, last) + shape.end, &side,
                 group++});
  }
}

void sort_by_begin(std::span<extent> extents) { std::ranges::sort(extents, {}, &extent::begin); }

/// From the lowest address in use to the highest.
std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const records& side, std::size_t count) {
  std::pair<std::uintptr_t, std::uintptr_t> all{UINTPTR_MAX, 0};
  for_each_extent(side, count, [&](const extent& range) {
    all = {std::min(all.first, range.begin), std::max(all.second, range.end)};
  });
  return all;
}

/// Whether an extent of `a` meets one of `b`.
bool extents_meet(const records& a, std::size_t a_count, const records& b, std::size_t b_count) {
  const auto [begin, end] = bounds_of(b, b_count);
  std::vector<extent> extents;
  for_each_extent(a, a_count, [&, begin = begin, end = end](const extent& range) {
    if (range.begin < end && begin < range.end) extents.push_back(range);
  });
  if (extents.empty()) return false;
  for_each_extent(b, b_count, [&](const extent& range) { extents.push_back(range); });
  sort_by_begin(extents);
  std::uintptr_t ends[] = {0, 0};
  for (const extent& range : extents) {
    const std::size_t side = range.side == &a ? 0 : 1;
    if (range.begin < ends[1 - side]) return true;
    ends[side] = std::max(ends[side], range.end);
  }
  return false;
}

/// The usual case of a destination, which needs no look at its routes: no two of its groups meet,
/// nor do two records of one group.
bool is_plainly_distinct(const records& to, std::size_t count) {
  if (to.shape->rule) return true;
  std::vector<extent> extents;
  extents.reserve(to.shape->groups.size());
  for_each_extent(to, count, [&](const extent& range) { extents.push_back(range); });
  sort_by_begin(extents);
  std::uintptr_t end = 0;
  return std::ranges::all_of(extents, [&](const extent& range) {
    const group_geometry& shape = range.shape();
    return range.begin >= std::exchange(end, range.end) &&
           static_cast<std::size_t>(std::abs(shape.tile_stride)) >= shape.end - shape.begin;
  });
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
  if (!is_plainly_distinct(to, count) || extents_meet(from, count, to, count))
    check_extents(routes, &from, to, count);
}

void check_distinct(const shared_geometry& shape, const records& to, std::size_t count) {
  if (count > 0 && !is_plainly_distinct(to, count))
    check_extents(copying_routes(shape), nullptr, to, count);
}

}  // namespace interlane::detail

bool interlane::may_overlap(const dynamic_view& a, const dynamic_view& b) {
  using namespace detail;
  return !a.empty() && !b.empty() &&
         extents_meet(view_access::stored_records(a), a.size(), view_access::stored_records(b),
                      b.size());
}
