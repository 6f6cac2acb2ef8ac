#include "interlane/algorithm/reorder.hpp"

#include <cstdint>
#include <optional>

#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "convert/overlap.hpp"
#include "convert/unused_lanes.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr number_role index_role{"index", "indices"};
constexpr number_role sort_key_role{"key", "keys", true, true, true};
constexpr number_role bin_role{"key", "keys", false, true, true};
constexpr number_role offset_role{"offset", "offsets", false, false, true};

/// The GPU keeps 32 bits of each sorted key.
constexpr std::size_t most_bins = std::size_t{1} << 32;

void move_by_index(const dynamic_view& from, const number_list& from_indices,
                   const dynamic_view& to, const number_list& to_indices, std::size_t count,
                   const processor& on) {
  routing routes = routes_between(from, to);
  if (count == 0) return;
  held_records source{from, nullptr};
  if (may_overlap(from, to)) {
    source = copy_as_rows(from, on);
    routes = routes_between(source.view, to);
  }
  move_along(routes, source.view, from_indices, to, to_indices, count, on);
}

/// The keys may be a field of the records. They are then written twice, with the same values.
void apply_order(const ordering& order, const key_range& range, const held_numbers& keys,
                 bool sorts_keys, const dynamic_view& all, const processor& on) {
  if (range.least == range.greatest) return;
  const held_records rows = copy_as_rows(all, on);
  const bool decodes = order.digits.data != nullptr && !range.loses_bits;
  std::optional<held_records> old_keys;
  routing key_routes;
  if (sorts_keys && !decodes) {
    old_keys = copy_as_rows(keys.view(), on);
    key_routes = routes_between(old_keys->view, keys.view());
  }
  // Once the records move, nothing may fail for lack of memory.
  gather_unchecked(rows.view, order.indices, all, on);
  if (old_keys) {
    on.move(key_routes, view_access::records_of(old_keys->view), order.indices,
            view_access::records_of(keys.view()), in_order, all.size());
  }
  if (sorts_keys && decodes) on.decode(order, range, keys.list());
  if (sorts_keys) keys.write_back();
}

void check_bins(std::size_t bins) {
  if (bins > most_bins) fail("{} bins are too many: the most is 2^32; use sort_by_key", bins);
}

}  // namespace
}  // namespace detail

void gather(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
            const convert_options& options) {
  const trace_range traced("gather");
  const auto on = detail::processor_for(from, to, options);
  const detail::held_numbers held(indices, detail::index_role, *on, &to);
  held.require_count(to.size(), "records in the destination");
  held.require_below(from.size(), "records in the source");
  detail::move_by_index(from, held.list(), to, detail::in_order, to.size(), *on);
  detail::clear_unused_lanes(to, options.stream);
}

void scatter(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
             const convert_options& options) {
  const trace_range traced("scatter");
  const auto on = detail::processor_for(from, to, options);
  const detail::held_numbers held(indices, detail::index_role, *on, &to);
  held.require_count(from.size(), "records in the source");
  held.require_below(to.size(), "records in the destination");
  held.require_distinct(to.size());
  detail::move_by_index(from, detail::in_order, to, held.list(), from.size(), *on);
}

void sort_by_key(const dynamic_view& keys, const dynamic_view& records,
                 const convert_options& options) {
  const trace_range traced("sort_by_key");
  detail::check_writable(records, "records");
  const auto on = detail::processor_for(records, options);
  const detail::held_numbers held(keys, detail::sort_key_role, *on);
  held.require_count(records.size(), "records");
  if (records.empty()) return;
  if (keys.writable()) detail::check_writable(keys, "keys");
  const detail::key_range range = on->range_of(held.list());
  detail::apply_order(on->sort(held.list(), range), range, held, keys.writable(), records, *on);
}

void bin_by_key(const dynamic_view& keys, const dynamic_view& records, const dynamic_view& offsets,
                const convert_options& options) {
  const trace_range traced("bin_by_key");
  using namespace detail;
  check_writable(records, "records");
  check_writable(offsets, "offsets");
  if (offsets.empty()) fail("there are no offsets; give one more than there are bins");
  check_bins(offsets.size() - 1);
  const auto on = processor_for(records, options);
  const held_numbers held(keys, bin_role, *on);
  const held_numbers starts(offsets, offset_role, *on);
  held.require_count(records.size(), "records");
  if (keys.writable()) check_writable(keys, "keys");
  const number_list& list = starts.list();
  const std::size_t most = list.code.sign != 0 ? INT32_MAX : UINT32_MAX;
  if (list.size < 4 || (list.size == 4 && records.size() > most)) {
    fail("offsets of type {} are too narrow for {} records; use wider ones, of 32 or 64 bits",
         to_string(offsets.schema().leaves()[0].type), records.size());
  }
  const key_range range = held.require_below(offsets.size() - 1, "bins");
  const ordering order = records.empty() ? ordering() : on->sort(held.list(), range);
  if (!records.empty()) apply_order(order, range, held, keys.writable(), records, *on);
  on->find_offsets(order, range.least - held.list().code.encode(0), list);
  starts.write_back();
}

std::vector<std::size_t> bin_by_key(const dynamic_view& keys, const dynamic_view& records,
                                    std::size_t bins, const convert_options& options) {
  detail::check_bins(bins);
  std::vector<std::size_t> offsets(bins + 1);
  bin_by_key(keys, records, detail::view_of_numbers(offsets.data(), offsets.size(), device::cpu),
             options);
  return offsets;
}

}  // namespace interlane
