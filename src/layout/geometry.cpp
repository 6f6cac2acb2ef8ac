#include "layout/geometry.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/layout/formula.hpp"
#include "layout/rule.hpp"
#include "record/rules.hpp"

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

void arrange_tiles(geometry& result, const layout_rule& rule) {
  using family = layout_rule::family;
  const auto leaves = result.record.leaves();
  const std::vector<std::size_t> listed = group_of_each_field(result.record, rule);
  struct tile {
    std::size_t size = 0;
    std::size_t alignment = 1;
  };
  std::vector<tile> tiles;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const leaf& value = leaves[i];
    const std::size_t group = rule.kind == family::soa       ? i
                              : rule.kind == family::columns ? value.field
                                                             : listed[value.field];
    if (group >= tiles.size()) tiles.resize(group + 1);
    const std::size_t offset = round_up(tiles[group].size, value.type.alignment);
    result.leaves.push_back({group, offset});
    tiles[group] = {offset + rule.width * value.type.size,
                    std::max(tiles[group].alignment, value.type.alignment)};
  }
  for (const auto [size, alignment] : tiles) {
    const auto stride = static_cast<std::ptrdiff_t>(round_up(size, alignment));
    result.groups.push_back({.tile_stride = stride, .owned = true});
  }
}

}  // namespace

void geometry::measure_groups() {
  for (group_geometry& group : groups) {
    group = {.tile_stride = group.tile_stride, .begin = max_bytes, .owned = group.owned};
  }
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    group_geometry& group = groups[leaves[i].group];
    const std::size_t run = width * record.leaves()[i].type.size;
    group.begin = std::min(group.begin, leaves[i].offset);
    group.end = std::max(group.end, leaves[i].offset + run);
    group.leaf_bytes += run;
  }
  for (group_geometry& group : groups) {
    group.owned |= static_cast<std::ptrdiff_t>(group.leaf_bytes) == group.tile_stride;
  }
}

std::size_t geometry::group_bytes(std::size_t group, std::size_t count) const {
  return checked_multiply(divide_up(count, width),
                          static_cast<std::size_t>(groups[group].tile_stride));
}

std::size_t geometry::block_alignment() const {
  std::size_t alignment = std::max(group_alignment, record.alignment());
  for (const leaf& value : record.leaves()) alignment = std::max(alignment, value.type.alignment);
  return alignment;
}

std::vector<std::size_t> geometry::block_offsets(std::size_t count) const {
  const std::size_t alignment = block_alignment();
  std::vector<std::size_t> offsets(groups.size() + 1, 0);
  if (count == 0) return offsets;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::size_t bytes = group_bytes(group, count);
    const bool last = group + 1 == groups.size();
    offsets[group + 1] =
        checked_add(offsets[group], last ? bytes : round_up(staggered_size(bytes), alignment));
  }
  return offsets;
}

shared_geometry arrange(const schema& record, const layout& rule) {
  const layout_rule parsed = parse_layout(rule.text());
  geometry result{.record = record, .rule = rule, .width = parsed.width};
  if (parsed.kind == layout_rule::family::aos) {
    result.groups.push_back(
        {.tile_stride = static_cast<std::ptrdiff_t>(record.size()), .owned = !has_holes(record)});
    for (const leaf& value : record.leaves()) result.leaves.push_back({0, value.offset});
  } else {
    arrange_tiles(result, parsed);
  }
  result.measure_groups();
  return std::make_shared<const geometry>(std::move(result));
}

}  // namespace interlane::detail
