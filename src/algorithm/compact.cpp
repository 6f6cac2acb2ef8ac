#include "interlane/algorithm/compact.hpp"

#include <utility>

#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "convert/overlap.hpp"
#include "device/cuda.hpp"
#include "interlane/algorithm/typed.hpp"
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
  routes_between(from, to);
  const index_list chosen = select_records(from, mask, marked, *on);
  dynamic_vector copies(to.schema(), to.layout(), chosen.indices.count, to.device());
  gather_unchecked(from, chosen.indices, copies, *on);
  if (to.device() == device::cuda) synchronize(options.stream);  // The old block may be the source.
  to = std::move(copies);
  return to.size();
}

}  // namespace

std::size_t copy_marked(const dynamic_view& from, const dynamic_view& to, const room_maker& grow,
                        const dynamic_view& mask, const convert_options& options, bool marked) {
  const trace_range traced("copy_if");
  const auto on = processor_for(from, to, options);
  routes_between(from, to);
  const index_list chosen = select_records(from, mask, marked, *on);
  const std::size_t count = chosen.indices.count;
  if (count == 0) return 0;
  const held_records source =
      !to.empty() && may_overlap(from, to) ? copy_as_rows(from, *on) : held_records{from, nullptr};
  const dynamic_view room = count > to.size() ? grow(count) : to;
  on->admit(room, "destination");
  gather_unchecked(source.view, chosen.indices, room, *on);
  return count;
}

}  // namespace detail

std::size_t copy_if(const dynamic_view& from, const dynamic_view& to, const dynamic_view& mask,
                    const convert_options& options) {
  const auto refuse = [&](std::size_t count) -> dynamic_view {
    detail::fail("{} records are marked, but the destination has room for {}", count, to.size());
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
  const trace_range traced("remove_if");
  detail::check_writable(records, "records");
  const auto on = detail::processor_for(records, options);
  const detail::held_numbers held(mask, detail::mask_role, *on, &records);
  held.require_count(records.size(), "records");
  if (records.empty()) return 0;
  if (const auto kept = on->remove_directly(records, held.list())) return *kept;
  const detail::index_list kept = on->select(held.list(), false);
  detail::keep_only(records, kept.indices, detail::borrow_wave(records, *on), *on);
  return kept.indices.count;
}

std::size_t erase_if(dynamic_vector& records, const dynamic_view& mask,
                     const convert_options& options) {
  const trace_range traced("erase_if");
  const std::size_t before = records.size();
  return before - detail::replace_by_selection(records, records, mask, false, options);
}

}  // namespace interlane
