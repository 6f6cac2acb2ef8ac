#include "view/strided.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "base/cache.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

struct strided_leaf {
  std::uintptr_t address;
  std::ptrdiff_t stride;
};

std::vector<strided_leaf> locate_leaves(const schema& record, const std::vector<strided>& parts,
                                        std::size_t count) {
  const auto fields = record.fields();
  const auto leaves = record.leaves();
  const bool by_field = parts.size() == fields.size();
  if (!by_field && parts.size() != leaves.size()) {
    fail(
        "the record has {} fields and {} leaves, but {} pointers were given; give one for each "
        "field or one for each leaf",
        fields.size(), leaves.size(), parts.size());
  }
  std::vector<strided_leaf> located;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const leaf& value = leaves[i];
    const strided& part = parts[by_field ? value.field : i];
    if (part.data() == nullptr && count > 0) fail("the pointer to {} is null", quote(value.name));
    if (part.stride() == PTRDIFF_MIN) throw_too_large();
    checked_multiply(count, static_cast<std::size_t>(std::abs(part.stride())));
    const std::size_t offset = by_field ? value.offset - *fields[value.field].offset : 0;
    located.push_back({reinterpret_cast<std::uintptr_t>(part.data()) + offset, part.stride()});
  }
  return located;
}

/// For each leaf, the lowest leaf of its group. A group's leaves never overlap, and fit one stride.
std::vector<std::size_t> find_leaders(const schema& record, const std::vector<strided_leaf>& at) {
  std::vector<std::size_t> order(at.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::tie(at[a].stride, at[a].address, a) < std::tie(at[b].stride, at[b].address, b);
  });
  std::vector<std::size_t> leaders(at.size());
  std::size_t leader = order.front();
  std::uintptr_t group_end = 0;
  for (const std::size_t i : order) {
    const std::uintptr_t end = at[i].address + record.leaves()[i].type.size;
    // Engines read across the gaps in a group, so no unmapped page may fit in one.
    const bool joins = at[i].stride == at[leader].stride && at[i].address >= group_end &&
                       at[i].address - group_end < cpu::page_bytes &&
                       end - at[leader].address <= static_cast<std::size_t>(std::abs(at[i].stride));
    if (!joins) leader = i;
    leaders[i] = leader;
    group_end = end;
  }
  return leaders;
}

}  // namespace

dynamic_view describe(const schema& record, const std::vector<strided>& parts, std::size_t count,
                      device where) {
  const std::vector<strided_leaf> at = locate_leaves(record, parts, count);
  const std::vector<std::size_t> leaders = find_leaders(record, at);

  // Groups are numbered in the order of the leaves and not of their addresses, so that one plan
  // fits other buffers of the same shape.
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::size_t> group_of_leader(at.size(), none);
  geometry shape{.record = record, .rule = std::nullopt};
  std::vector<std::byte*> bases;
  for (std::size_t i = 0; i < at.size(); ++i) {
    const strided_leaf& leader = at[leaders[i]];
    std::size_t& group = group_of_leader[leaders[i]];
    if (group == none) {
      group = bases.size();
      bases.push_back(reinterpret_cast<std::byte*>(leader.address));
      shape.groups.push_back({.tile_stride = leader.stride});
    }
    shape.leaves.push_back({group, at[i].address - leader.address});
  }
  shape.measure_groups();
  const bool writable =
      std::all_of(parts.begin(), parts.end(), [](const strided& part) { return part.writable(); });
  return view_access::make(std::make_shared<const geometry>(std::move(shape)), std::move(bases),
                           count, where, writable);
}

}  // namespace interlane::detail
