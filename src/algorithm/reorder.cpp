#include "interlane/algorithm/reorder.hpp"

#include <cstdint>
#include <new>
#include <optional>

#include "algorithm/cpu/move.hpp"
#include "algorithm/indexed_move.hpp"
#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "convert/unused_lanes.hpp"
#include "interlane/algorithm/zipped.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr number_role sort_key_role{"key", "keys", true, true, true};
constexpr number_role bin_role{"key", "keys", false, true, true};
constexpr number_role offset_role{"offset", "offsets", false, false, true};

/// The GPU keeps 32 bits of each sorted key.
constexpr std::size_t most_bins = std::size_t{1} << 32;

/// In columns too large for the cache, each value of a random record is a miss of its own. If a
/// good part of the records is wanted, it is faster to make them rows first.
bool gains_from_rows(const dynamic_view& columns, const dynamic_view& other,
                     const number_list& indices, const processor& on) {
  constexpr std::size_t least_records = std::size_t{1} << 19;
  constexpr std::size_t least_columns = 3;
  constexpr std::size_t most_value_bytes = 16;
  // A GPU's cache has to hold all columns at once, and a CPU's only one.
  constexpr std::size_t least_gpu_bytes = std::size_t{48} << 20;
  const bool is_large = on.where == device::cpu
                            ? columns.size() >= least_records
                            : columns.size() * columns.schema().value_bytes() >= least_gpu_bytes;
  if (!is_large || indices.count < columns.size() / 4 || columns.changes_values() ||
      other.changes_values() || columns.schema().value_bytes() != other.schema().value_bytes())
    return false;
  const geometry& shape = *view_access::shape(columns);
  const std::size_t places = shape.width > 1 ? shape.runs.size() : shape.groups.size();
  return places >= least_columns && columns.schema().value_bytes() <= places * most_value_bytes &&
         on.are_scattered(indices);
}

/// Nothing if memory is short.
std::optional<held_records> try_borrow_rows(const dynamic_view& all, const processor& on) {
  try {
    return borrow_rows(row_geometry(all), all.size(), on);
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  } catch (const device_error&) {
    return std::nullopt;
  }
}

/// Moving each long record once takes half the time of a copy and a gather, which many threads make
/// up for.
bool gains_from_cycles(view_list all, const processor& on) {
  constexpr std::size_t least_run_bytes = 1024;
  if (on.where != device::cpu || all.size() > 1) return false;
  const std::size_t bytes = all[0].schema().value_bytes();
  return bytes >= least_run_bytes * view_access::shape(all[0])->runs.size() &&
         threads_for(all[0].size() * bytes, on.options.threads) <= 2;
}

/// The keys may be a field of the records. They are then written twice, with the same values.
void apply_order(const ordering& order, const key_range& range, const held_numbers& keys,
                 bool sorts_keys, view_list all, const processor& on) {
  if (range.least == range.greatest || order.was_sorted) return;
  std::optional<zipped_move> rows;
  if (!gains_from_cycles(all, on)) rows.emplace(all, all, on);
  const bool decodes = order.digits.data != nullptr && !range.loses_bits;
  std::optional<held_records> old_keys;
  std::optional<indexed_move> key_move;
  if (sorts_keys && !decodes) {
    old_keys = copy_as_rows(keys.view(), on);
    key_move.emplace(old_keys->view, order.indices, keys.view(), on);
  }
  // Once the records move, nothing may fail for lack of memory.
  if (rows) {
    rows->run(order.indices, all, in_order, all[0].size());
  } else {
    cpu::permute_in_cycles(routes_between(all[0], all[0]), view_access::records_of(all[0]),
                           order.indices);
  }
  if (key_move) key_move->run(keys.view(), in_order, all[0].size(), true);
  if (sorts_keys && decodes) on.decode(order, range, keys.list());
  if (sorts_keys) keys.write_back();
}

void check_bins(std::size_t bins) {
  if (bins > most_bins) fail("{} bins are too many: the most is 2^32; use sort_by_key", bins);
}

}  // namespace

void gather_zipped(view_list from, const dynamic_view& indices, view_list to,
                   const convert_options& options) {
  const trace_range traced("gather");
  const bool crosses = from.size() == 1 && from[0].device() != to[0].device();
  const auto on = crosses ? processor_for(from[0], options) : processor_for_zip(from, to, options);
  if (crosses) check_writable(to[0], "destination");
  check_one_count(to);
  const held_numbers held(indices, index_role, *on, find_overlap(indices, to));
  held.require_count(to[0].size(), "records in the destination");
  held.require_below(from[0].size(), "records in the source");
  std::optional<held_records> rows;
  if (from.size() == 1 && gains_from_rows(from[0], to[0], held.list(), *on))
    rows = try_borrow_rows(from[0], *on);
  if (rows) convert(from[0], rows->view, options);
  zipped_move(rows ? view_list(&rows->view, 1) : from, to, *on)
      .run(held.list(), to, in_order, to[0].size());
  for (const dynamic_view& one : to) clear_unused_lanes(one, options.stream);
}

void scatter_zipped(view_list from, const dynamic_view& indices, view_list to,
                    const convert_options& options) {
  const trace_range traced("scatter");
  const auto on = processor_for_zip(from, to, options);
  check_one_count(to);
  const held_numbers held(indices, index_role, *on, find_overlap(indices, to));
  held.require_count(from[0].size(), "records in the source");
  held.require_distinct(to[0].size(), "records in the destination");
  // As in a gather, but only if every record is written.
  if (from.size() == 1 && from[0].size() == to[0].size() && on->where == device::cuda &&
      gains_from_rows(to[0], from[0], held.list(), *on)) {
    if (const auto rows = try_borrow_rows(to[0], *on)) {
      zipped_move(from, {}, *on).run(in_order, {&rows->view, 1}, held.list(), from[0].size());
      return convert(rows->view, to[0], options);
    }
  }
  zipped_move(from, to, *on).run(in_order, to, held.list(), from[0].size());
}

void sort_zipped(const dynamic_view& keys, view_list records, const convert_options& options) {
  const trace_range traced("sort_by_key");
  const auto on = processor_for_zip(records, options);
  const held_numbers held(keys, sort_key_role, *on);
  held.require_count(records[0].size(), "records");
  if (records[0].empty()) return;
  if (keys.writable()) check_writable(keys, "keys");
  if (const std::optional<ordering> order = on->obvious_order(held.list()))
    return apply_order(*order, {}, held, keys.writable(), records, *on);
  const key_range range = on->range_of(held.list());
  apply_order(on->sort(held.list(), range), range, held, keys.writable(), records, *on);
}

void bin_zipped(const dynamic_view& keys, view_list all, const dynamic_view& offsets,
                const convert_options& options) {
  const trace_range traced("bin_by_key");
  const dynamic_view& records = all[0];
  check_writable(offsets, "offsets");
  if (offsets.empty()) fail("there are no offsets; give one more than there are bins");
  check_bins(offsets.size() - 1);
  const auto on = processor_for_zip(all, options);
  const held_numbers held(keys, bin_role, *on, &offsets);
  const held_numbers starts(offsets, offset_role, *on);
  held.require_count(records.size(), "records");
  if (keys.writable()) check_writable(keys, "keys");
  const number_list& list = starts.list();
  const std::size_t most = list.code.sign != 0 ? INT32_MAX : UINT32_MAX;
  if (list.size < 4 || (list.size == 4 && records.size() > most)) {
    fail("offsets of type {} are too narrow for {} records; use wider ones, of 32 or 64 bits",
         to_string(offsets.schema().leaves()[0].type), records.size());
  }
  const key_range range = held.range_below(offsets.size() - 1, "bins");
  if (const auto obvious = on->obvious_order(held.list()); obvious && obvious->was_sorted) {
    on->find_offsets({{}, held.list()}, 0, list);  // The keys serve as their own digits.
  } else {
    const ordering order = records.empty() ? ordering() : on->sort(held.list(), range);
    if (!records.empty()) apply_order(order, range, held, keys.writable(), all, *on);
    on->find_offsets(order, range.least - held.list().code.encode(0), list);
  }
  starts.write_back();
}

std::vector<std::size_t> bin_zipped(const dynamic_view& keys, view_list records, std::size_t bins,
                                    const convert_options& options) {
  check_bins(bins);
  std::vector<std::size_t> offsets(bins + 1);
  bin_zipped(keys, records, view_of_numbers(offsets.data(), offsets.size(), device::cpu), options);
  return offsets;
}

}  // namespace detail

void gather(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
            const convert_options& options) {
  detail::gather_zipped({&from, 1}, indices, {&to, 1}, options);
}

void scatter(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
             const convert_options& options) {
  detail::scatter_zipped({&from, 1}, indices, {&to, 1}, options);
}

void sort_by_key(const dynamic_view& keys, const dynamic_view& records,
                 const convert_options& options) {
  detail::sort_zipped(keys, {&records, 1}, options);
}

void bin_by_key(const dynamic_view& keys, const dynamic_view& records, const dynamic_view& offsets,
                const convert_options& options) {
  detail::bin_zipped(keys, {&records, 1}, offsets, options);
}

std::vector<std::size_t> bin_by_key(const dynamic_view& keys, const dynamic_view& records,
                                    std::size_t bins, const convert_options& options) {
  return detail::bin_zipped(keys, {&records, 1}, bins, options);
}

}  // namespace interlane
