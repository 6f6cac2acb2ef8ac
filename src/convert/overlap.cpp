#include "convert/overlap.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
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
  const auto first = std::find_if(shape.leaves.begin(), shape.leaves.end(),
                                  [&](const leaf_place& at) { return at.group == range.group; });
  return quote(shape.record.leaves()[first - shape.leaves.begin()].name);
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

/// Whether two groups whose extents meet still share no byte: they are different records of the
/// same tiles, or different parts of the same records.
bool interleave(const extent& a, const extent& b, std::size_t count) {
  const std::ptrdiff_t stride = a.shape().tile_stride;
  if (stride != b.shape().tile_stride || a.side->shape->width != b.side->shape->width) return false;
  if (a.side->bases[a.group] == b.side->bases[b.group] && a.shape() == b.shape() &&
      a.side->shape->leaves == b.side->shape->leaves &&
      a.side->shape->record == b.side->shape->record &&
      std::max(a.side->first, b.side->first) - std::min(a.side->first, b.side->first) >= count) {
    return true;
  }
  const auto period = static_cast<std::size_t>(std::abs(stride));
  if (period == 0 || a.shape().owned || b.shape().owned) return false;
  const std::size_t distance = (b.begin - a.begin) % period;
  return distance >= a.shape().end - a.shape().begin &&
         distance + b.shape().end - b.shape().begin <= period;
}

}  // namespace

void check_apart(const records& from, const records& to, std::size_t count) {
  if (plainly_apart(from, to, count)) return;
  std::vector<extent> extents;
  const auto add = [&](const extent& range) { extents.push_back(range); };
  extents.reserve(from.shape->groups.size() + to.shape->groups.size());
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
  for_each_extent(from, count, add);

  std::sort(extents.begin(), extents.end(),
            [](const extent& a, const extent& b) { return a.begin < b.begin; });
  for (auto a = extents.begin(); a != extents.end(); ++a) {
    for (auto b = a + 1; b != extents.end() && b->begin < a->end; ++b) {
      if ((a->side != &to && b->side != &to) || interleave(*a, *b, count)) continue;
      if (a->side == b->side) {
        fail("the destination's fields {} and {} overlap", name_of(*a), name_of(*b));
      }
      fail(
          "the source and the destination overlap, at their fields {} and {}; convert into a "
          "separate buffer",
          name_of(a->side == &to ? *b : *a), name_of(a->side == &to ? *a : *b));
    }
  }
}

}  // namespace interlane::detail
