#include "view/strided.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "base/cache.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "interlane/base/arithmetic.hpp"
#include "layout/runs.hpp"

namespace interlane::detail {
namespace {

void check_part(const strided& part, const std::string& name, std::size_t count) {
  if (part.data() == nullptr && count > 0) fail("the pointer to {} is null", quote(name));
  if (part.stride() == PTRDIFF_MIN) throw_too_large();
  checked_multiply(count, static_cast<std::size_t>(std::abs(part.stride())));
}

/// For each run, the lowest run of its group. A group's runs never overlap, and fit one stride.
std::vector<std::size_t> find_leaders(const std::vector<located_run>& at) {
  std::vector<std::size_t> order(at.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::tie(at[a].stride, at[a].address, a) < std::tie(at[b].stride, at[b].address, b);
  });
  std::vector<std::size_t> leaders(at.size());
  std::size_t leader = order.front();
  std::uintptr_t group_end = 0;
  for (const std::size_t i : order) {
    const std::uintptr_t end = at[i].address + at[i].size;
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

void locate_field(std::vector<located_run>& located, const schema& record, const field& member,
                  std::size_t offset, const strided& part) {
  const std::span<const std::ptrdiff_t> strides = part.axis_strides();
  if (!strides.empty() && strides.size() != member.extents.size()) {
    fail("field {} has {}, but {} given", quote(member.name),
         count_of(member.extents.size(), "dimension"),
         strides.size() == 1 ? "1 stride was" : count_of(strides.size(), "stride") + " were");
  }
  // The last axes along which the elements follow each other make a row.
  field row = member;
  std::size_t outer_axes = strides.size();
  for (std::size_t size = member.element_size(); outer_axes > 0;
       size *= member.extents[--outer_axes]) {
    const std::size_t axis = outer_axes - 1;
    if (member.extents[axis] > 1 && strides[axis] != static_cast<std::ptrdiff_t>(size)) break;
  }
  row.extents.erase(row.extents.begin(),
                    row.extents.begin() + static_cast<std::ptrdiff_t>(outer_axes));

  // The runs of the first row, with places that count from its address.
  std::vector<leaf_run> runs;
  if (row.size() > static_cast<std::size_t>(std::abs(part.stride())) && !has_padded_runs(record)) {
    // Records that overlap each other, as in a sliding window, are taken leaf by leaf.
    for_each_leaf(row, 0, [&](const leaf_type& type, std::size_t at) {
      runs.push_back({at, type.size, {}});
    });
  } else {
    append_in_place(runs, row, 0, {}, has_padded_runs(record));
  }
  const std::size_t rows = member.size() / row.size();
  check_run_count(located.size() + rows * runs.size());
  for (std::size_t i = 0; i < rows; ++i) {
    auto address = reinterpret_cast<std::uintptr_t>(part.data());
    for (std::size_t axis = outer_axes, rest = i; axis-- > 0; rest /= member.extents[axis])
      address += rest % member.extents[axis] * static_cast<std::size_t>(strides[axis]);
    for (const leaf_run& run : runs)
      located.push_back(
          {offset + i * row.size() + run.offset, run.size, address + run.offset, part.stride()});
  }
}

dynamic_view describe(const schema& record, const std::vector<located_run>& at, std::size_t count,
                      device where, bool writable) {
  const std::vector<std::size_t> leaders = find_leaders(at);

  // Groups are numbered in the order of the runs and not of their addresses, so that one plan fits
  // other buffers of the same shape.
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::size_t> group_of_leader(at.size(), none);
  geometry shape{.record = record, .rule = std::nullopt};
  std::vector<std::byte*> bases;
  for (std::size_t i = 0; i < at.size(); ++i) {
    const located_run& leader = at[leaders[i]];
    std::size_t& group = group_of_leader[leaders[i]];
    if (group == none) {
      group = bases.size();
      bases.push_back(reinterpret_cast<std::byte*>(leader.address));
      shape.groups.push_back({.tile_stride = leader.stride});
    }
    shape.runs.push_back({at[i].offset, at[i].size, {group, at[i].address - leader.address}});
  }
  shape.finish();
  return view_access::make(std::make_shared<const geometry>(std::move(shape)), std::move(bases),
                           count, where, writable);
}

dynamic_view describe(const schema& record, const std::vector<strided>& parts, std::size_t count,
                      device where) {
  const bool by_field = parts.size() == record.fields().size();
  if (!by_field && parts.size() != record.leaf_count()) {
    fail(
        "the record has {} fields and {} leaves, but {} pointers were given; give one for each "
        "field or one for each leaf",
        record.fields().size(), record.leaf_count(), parts.size());
  }
  std::vector<located_run> located;
  const auto locate = [&](const field& member, const strided& part) {
    check_part(part, member.name, count);
    locate_field(located, record, member, *member.offset, part);
  };
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (by_field) {
      locate(record.fields()[i], parts[i]);
    } else {
      const leaf& value = record.leaves()[i];
      locate({value.name, value.type, {}, value.offset}, parts[i]);
    }
  }
  return describe(record, located, count, where, std::ranges::all_of(parts, &strided::writable));
}

}  // namespace interlane::detail
