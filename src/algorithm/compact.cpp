#include "interlane/algorithm/compact.hpp"

#include <utility>
#include <vector>

#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "container/block_to_fill.hpp"
#include "device/cuda.hpp"
#include "interlane/algorithm/typed.hpp"
#include "interlane/algorithm/zipped.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr number_role mask_role{"mark", "marks", false, true};

index_list select_records(const dynamic_view& all, const dynamic_view& mask, bool marked,
                          const processor& on) {
  const held_numbers held(mask, mask_role, on);
  held.require_count(all.size(), "records");
  return all.empty() ? index_list() : on.select(held.list(), marked);
}

/// Gives `to` a new block with the records that are marked, or with those that are not.
std::size_t replace_by_selection(const dynamic_view& from, dynamic_vector& to,
                                 const dynamic_view& mask, bool marked,
                                 const convert_options& options) {
  const auto on = processor_for(from, to, options);
  kept_plan(from, to);
  const index_list chosen = select_records(from, mask, marked, *on);
  const std::size_t count = chosen.indices.count;
  dynamic_vector copies = to.device() == device::cpu
                              ? vector_to_fill(view_access::shape(to), count, device::cpu, nullptr)
                              : dynamic_vector(to.schema(), to.layout(), count, to.device());
  gather_unchecked(from, chosen.indices, copies, *on);
  if (to.device() == device::cuda) synchronize(options.stream);  // The old block may be the source.
  to = std::move(copies);
  return to.size();
}

}  // namespace

std::size_t copy_zipped(view_list from, view_list to,
                        function_ref<dynamic_view(std::size_t, std::size_t)> grow,
                        const dynamic_view& mask, const convert_options& options, bool marked) {
  const trace_range traced("copy_if");
  const auto on = processor_for_zip(from, to, options);
  for (std::size_t k = 0; k < from.size(); ++k) kept_plan(from[k], to[k]);
  const index_list chosen = select_records(from[0], mask, marked, *on);
  const std::size_t count = chosen.indices.count;
  if (count == 0) return 0;
  const zipped_move copies(from, to, *on);
  copies.check(chosen.indices, to, count);
  std::vector<dynamic_view> rooms;
  for (std::size_t k = 0; k < to.size(); ++k) {
    rooms.push_back(count > to[k].size() ? grow(k, count) : to[k]);
    check_one_device(from[0], rooms);
    on->admit(rooms.back(), "destination");
  }
  copies.run(chosen.indices, rooms, in_order, count, true);
  return count;
}

std::size_t copy_marked(const dynamic_view& from, const dynamic_view& to, const room_maker& grow,
                        const dynamic_view& mask, const convert_options& options, bool marked) {
  const auto grow_one = [&](std::size_t /*container*/, std::size_t count) { return grow(count); };
  return copy_zipped({&from, 1}, {&to, 1}, grow_one, mask, options, marked);
}

void fail_for_room(std::size_t marked, std::size_t room) {
  fail("{} records are marked, but the destination has room for {}", marked, room);
}

std::size_t remove_zipped(view_list records, const dynamic_view& mask,
                          const convert_options& options) {
  const trace_range traced("remove_if");
  const auto on = processor_for_zip(records, options);
  const held_numbers held(mask, mask_role, *on, find_overlap(mask, records));
  held.require_count(records[0].size(), "records");
  if (records[0].empty()) return 0;
  // A pass of its own could fail for a later container, when the first has already moved.
  if (records.size() == 1) {
    if (const auto kept = on->remove_directly(records[0], held.list())) return *kept;
  }
  const index_list kept = on->select(held.list(), false);
  std::vector<held_records> buffers;
  for (const dynamic_view& one : records) buffers.push_back(borrow_wave(one, *on));
  keep_only(records, kept.indices, buffers, *on);
  return kept.indices.count;
}

}  // namespace detail

std::size_t copy_if(const dynamic_view& from, const dynamic_view& to, const dynamic_view& mask,
                    const convert_options& options) {
  const auto refuse = [&](std::size_t count) -> dynamic_view {
    detail::fail_for_room(count, to.size());
  };
  return detail::copy_marked(from, to, refuse, mask, options);
}

std::size_t copy_if(const dynamic_view& from, dynamic_vector& to, const dynamic_view& mask,
                    const convert_options& options) {
  const trace_range traced("copy_if");
  return detail::replace_by_selection(from, to, mask, true, options);
}

std::size_t copy_if(const dynamic_view& from, const detail::room_maker& make_room,
                    const dynamic_view& mask, const convert_options& options) {
  return detail::copy_marked(from, make_room(0), make_room, mask, options, true);
}

std::size_t remove_copy_if(const dynamic_view& from, const detail::room_maker& make_room,
                           const dynamic_view& mask, const convert_options& options) {
  return detail::copy_marked(from, make_room(0), make_room, mask, options, false);
}

bool all_zero_or_one(const dynamic_view& integers, const convert_options& options) {
  if (integers.empty()) return true;
  const auto on = detail::processor_for(integers, options);
  const detail::held_numbers held(integers, {"mark", "marks"}, *on);
  const detail::key_range range = on->range_of(held.list());
  return range.least >= held.list().code.encode(0) && range.greatest <= held.list().code.encode(1);
}

std::size_t remove_if(const dynamic_view& records, const dynamic_view& mask,
                      const convert_options& options) {
  return detail::remove_zipped({&records, 1}, mask, options);
}

std::size_t erase_if(dynamic_vector& records, const dynamic_view& mask,
                     const convert_options& options) {
  const trace_range traced("erase_if");
  const std::size_t before = records.size();
  return before - detail::replace_by_selection(records, records, mask, false, options);
}

}  // namespace interlane
