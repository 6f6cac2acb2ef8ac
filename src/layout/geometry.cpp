#include "layout/geometry.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/layout/formula.hpp"
#include "layout/rule.hpp"
#include "layout/runs.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"
#include "record/schema_state.hpp"

namespace interlane::detail {
namespace {

std::vector<std::size_t> group_of_each_field(const schema& record, const layout_rule& rule) {
  const std::size_t rest = rule.groups.size();
  std::vector<std::size_t> group_of(record.fields().size(), rest);
  for (std::size_t group = 0; group < rule.groups.size(); ++group) {
    for (const std::string& name : rule.groups[group]) {
      std::size_t& chosen = group_of[field_index(record, name)];
      if (chosen != rest) fail("the layout lists field {} twice", quote(name));
      chosen = group;
    }
  }
  return group_of;
}

/// Lays the leaves of each group behind each other, each at a multiple of its alignment.
void arrange_tiles(geometry& result, const layout_rule& rule) {
  const schema& record = result.record;
  if (rule.splits_arrays() && record.leaf_count() > max_leaves) {
    fail(
        "{} splits arrays into leaves, of which it holds at most {}, and this record has {}; "
        "columns keeps each array whole",
        result.rule->text(), max_leaves, record.leaf_count());
  }
  const std::vector<std::size_t> listed = group_of_each_field(record, rule);
  struct tile {
    leaf_place end;
    std::size_t alignment = 1;
  };
  std::vector<tile> tiles;
  const auto tile_for = [&](std::size_t field, std::size_t leaf, std::size_t alignment) -> tile& {
    const std::size_t group = rule.family.grouping == grouping::by_leaf    ? leaf
                              : rule.family.grouping == grouping::by_field ? field
                                                                           : listed[field];
    if (group >= tiles.size()) tiles.resize(group + 1);
    tiles[group].end.group = group;
    tiles[group].alignment = std::max(tiles[group].alignment, alignment);
    return tiles[group];
  };
  for (std::size_t i = 0; i < record.fields().size(); ++i) {
    const field& member = record.fields()[i];
    if (!rule.splits_arrays()) {
      append_aligned(result.runs, member, *member.offset,
                     tile_for(i, 0, leaf_alignment(member)).end, has_padded_runs(record));
      continue;
    }
    for_each_leaf(member, *member.offset, [&](const leaf_type& type, std::size_t offset) {
      leaf_place& end = tile_for(i, result.runs.size(), type.alignment).end;
      end.offset = round_up(end.offset, type.alignment);
      result.runs.push_back({offset, type.size, end});
      end.offset += rule.width * type.size;
    });
  }
  for (const auto [end, alignment] : tiles) {
    const auto stride = static_cast<std::ptrdiff_t>(round_up(end.offset, alignment));
    result.groups.push_back({.tile_stride = stride, .owned = true});
  }
}

}  // namespace

void geometry::finish() {
  if (!std::ranges::is_sorted(runs, {}, &leaf_run::offset))
    std::ranges::sort(runs, {}, &leaf_run::offset);
  if (width == 1) {
    std::vector<leaf_run> joined;
    joined.reserve(runs.size());
    for (const leaf_run& run : runs) append_run(joined, run);
    runs = std::move(joined);
  }
  for (group_geometry& group : groups) {
    group = {.tile_stride = group.tile_stride, .begin = max_bytes, .owned = group.owned};
  }
  for (const leaf_run& run : runs) {
    group_geometry& group = groups[run.place.group];
    group.begin = std::min(group.begin, run.place.offset);
    group.end = std::max(group.end, run.place.offset + width * run.size);
    group.leaf_bytes += width * run.size;
  }
  for (group_geometry& group : groups) {
    group.owned |= static_cast<std::ptrdiff_t>(group.leaf_bytes) == group.tile_stride;
  }
}

std::span<const leaf_run> geometry::runs_from(std::size_t offset) const {
  const auto ends_before = [&](const leaf_run& run) { return run.offset + run.size <= offset; };
  return {std::partition_point(runs.begin(), runs.end(), ends_before), runs.end()};
}

std::size_t geometry::group_bytes(std::size_t group, std::size_t count) const {
  return checked_multiply(divide_up(count, width),
                          static_cast<std::size_t>(groups[group].tile_stride));
}

std::size_t geometry::block_alignment() const {
  return std::max({group_alignment, record.alignment(), state_of(record).leaf_alignment});
}

std::size_t geometry::group_pitch(std::size_t group, std::size_t count,
                                  std::size_t alignment) const {
  const std::size_t bytes = group_bytes(group, count);
  return count == 0 || group + 1 == groups.size() ? bytes
                                                  : round_up(staggered_size(bytes), alignment);
}

std::vector<std::size_t> geometry::block_offsets(std::size_t count) const {
  const std::size_t alignment = block_alignment();
  std::vector<std::size_t> offsets(groups.size() + 1, 0);
  std::size_t pitch = 0;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    // Neighbouring columns are mostly alike, and a pitch takes several divisions.
    if (group == 0 || group + 1 == groups.size() ||
        groups[group].tile_stride != groups[group - 1].tile_stride)
      pitch = group_pitch(group, count, alignment);
    offsets[group + 1] = checked_add(offsets[group], pitch);
  }
  return offsets;
}

shared_geometry arrange(const schema& record, const layout& rule) {
  const layout_rule parsed = parse_layout(rule.text());
  geometry result{.record = record, .rule = rule, .width = parsed.width};
  if (parsed.family.grouping == grouping::as_struct) {
    result.groups.push_back(
        {.tile_stride = static_cast<std::ptrdiff_t>(record.size()), .owned = !has_holes(record)});
    for (const field& member : record.fields())
      append_in_place(result.runs, member, *member.offset, {0, *member.offset},
                      has_padded_runs(record));
  } else {
    arrange_tiles(result, parsed);
  }
  result.finish();
  return std::make_shared<const geometry>(std::move(result));
}

}  // namespace interlane::detail
