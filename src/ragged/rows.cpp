#include "interlane/ragged/rows.hpp"

#include <algorithm>

#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "container/block_to_fill.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/base/trace.hpp"
#include "interlane/device/scratch.hpp"
#include "ragged/row_copier.hpp"
#include "ragged/table.hpp"

namespace interlane {
namespace detail {
namespace {

std::size_t count_lists(const csr_list& list) { return csr_view{{}, {list}}.size(); }

shared_geometry shape_of_items(const csr_list& list) {
  const dynamic_view items = as_items(list.values);
  const bool is_as_wanted = items.layout() == layout("aos") && items.schema().is_native();
  return is_as_wanted ? view_access::shape(items) : arrange(items.schema().native(), "aos");
}

void require_one_type(std::span<const csr_list> batches) {
  if (batches.empty()) fail("there are no batches; give one, which may be empty");
  const auto fields_of = [&](const csr_list& list) {
    return table_fields{{}, {list_info::of(batches[0].name, list.values.schema().native())}};
  };
  for (const csr_list& list : batches.subspan(1)) {
    if (list.values.schema() != batches[0].values.schema())
      require_same_fields("the table", fields_of(batches[0]), fields_of(list));
  }
}

dynamic_vector integers_to_fill(std::size_t count, device where, cuda_stream stream) {
  static const shared_geometry shape = arrange("offset:i64", "aos");
  return vector_to_fill(shape, count, where, stream);
}

/// The lists of some batches as plain arrays on one processor, and the two steps on them.
class list_source {
 public:
  list_source(std::span<const csr_list> batches, const processor& on)
      : lists_(batches), items_(shape_of_items(batches[0])), on_(on) {
    for (const csr_list& list : batches) {
      const std::size_t count = count_lists(list);
      const scalar type = offset_type(list, count);
      table_.add_batch(count);
      arrays_.push_back({plain_array(list.offsets, traits_of(type).size),
                         plain_array(as_items(list.values), 1), list.values.size(),
                         static_cast<std::uint32_t>(items_->record.size()), type});
    }
  }

  std::size_t size() const { return table_.record_count(); }
  const shared_geometry& items() const { return items_; }

  row_totals measure(const number_list& indices, std::size_t count, std::size_t most,
                     std::int64_t* lengths) {
    if (count == 0) return {};
    starts_ = borrow_memory(checked_multiply(count, sizeof(void*)), on_.where, on_.options.stream);
    rows_ = {count, reinterpret_cast<const std::byte**>(starts_.get()), lengths};
    const row_totals totals =
        on_.where == device::cpu
            ? measure_rows_on_cpu(arrays_, table_, indices, most, rows_, on_.options.threads)
            : measure_rows_on_gpu(arrays_[0], indices, most, rows_, on_.options.stream);
    if (totals.faults == 0) return totals;
    for (const csr_list& list : lists_) checked_offsets(list, count_lists(list), on_.options);
    fail("list {} changed while it was being read", quote(lists_[0].name));
  }

  dynamic_vector copy(std::size_t items, const std::byte* fill = nullptr,
                      std::size_t width = 0) const {
    dynamic_vector values = vector_to_fill(items_, items, on_.where, on_.options.stream);
    // Lengths that are all zero are their own running sums.
    if (items == 0) return values;
    const row_target to{values.data(), items_->record.size(), items, fill, width};
    on_.where == device::cpu ? copy_rows_on_cpu(rows_, to, on_.options.threads)
                             : copy_rows_on_gpu(rows_, arrays_[0].values, to, on_.options.stream);
    return values;
  }

 private:
  const std::byte* plain_array(const dynamic_view& array, std::size_t alignment) {
    on_.admit(array, "list");
    const std::byte* start = array_start(array);
    const bool is_usable =
        start != nullptr && array.device() == on_.where && array.schema().is_native() &&
        (on_.where == device::cpu || reinterpret_cast<std::uintptr_t>(start) % alignment == 0);
    if (is_usable || array.empty()) return start;
    return copies_.emplace_back(copy_of_items(array, on_.where, on_.options)).data();
  }

  std::span<const csr_list> lists_;
  shared_geometry items_;
  const processor& on_;
  batch_index table_;
  std::vector<csr_arrays> arrays_;
  std::vector<dynamic_vector> copies_;
  std::shared_ptr<std::byte> starts_;
  list_rows rows_{};
};

[[noreturn]] void refuse_long_list(const csr_list& list, std::size_t width,
                                   const convert_options& options) {
  const std::vector<std::int64_t> offsets = checked_offsets(list, count_lists(list), options);
  const auto found = std::ranges::adjacent_find(offsets, [&](std::int64_t first, std::int64_t end) {
    return static_cast<std::size_t>(end - first) > width;
  });
  if (found == offsets.end()) fail("list {} changed while it was being read", quote(list.name));
  fail("record {} has {} values in list {}, but the width is {}; widen it, or set truncate",
       found - offsets.begin(), found[1] - found[0], quote(list.name), width);
}

}  // namespace
}  // namespace detail

csr_view slice(const csr_view& rows, std::size_t first, std::size_t count) {
  if (first > rows.size() || count > rows.size() - first)
    detail::fail("cannot take {} records from record {} of {}", count, first, rows.size());
  for (const csr_list& list : rows.lists) detail::offset_type(list, rows.size());
  csr_view some = rows;
  if (some.records) some.records = some.records->slice(first, count);
  for (csr_list& list : some.lists) list.offsets = list.offsets.slice(first, count + 1);
  return some;
}

list_field gather(const csr_list& list, const dynamic_view& indices,
                  const convert_options& options) {
  return gather(std::span(&list, 1), indices, options);
}

list_field gather(std::span<const csr_list> batches, const dynamic_view& indices,
                  const convert_options& options) {
  using namespace detail;
  const trace_range traced("gather");
  require_one_type(batches);
  const auto on = processor_for(batches[0].values, options);
  if (on->where == device::cuda && batches.size() > 1)
    return gather(concat(batches, device::cuda, options).view(), indices, options);
  list_source source(batches, *on);
  const held_numbers held(indices, index_role, *on);
  held.require_below(source.size(), "records in the source");
  dynamic_vector offsets = integers_to_fill(indices.size() + 1, on->where, options.stream);
  const row_totals totals =
      source.measure(held.list(), indices.size(), SIZE_MAX, items_of<std::int64_t>(offsets) + 1);
  on->where == device::cpu ? static_cast<void>(*items_of<std::int64_t>(offsets) = 0)
                           : clear_on_gpu(offsets.data(), sizeof(std::int64_t), options.stream);
  dynamic_vector values = source.copy(totals.items);
  return {batches[0].name, std::move(offsets), std::move(values)};
}

table gather(const table_view& rows, const dynamic_view& indices, const layout& rule,
             const convert_options& options) {
  using namespace detail;
  require_like_batches(rows);
  table made{.name = rows.name, .records = {}};
  if (const auto& model = rows.batches[0].records) {
    const gpu_scope scope(gpu_of_records(*model));
    made.records = vector_to_fill(arrange(model->schema().native(), rule), indices.size(),
                                  model->device(), options.stream);
    convert_options into_new = options;
    into_new.keeps_destination = false;
    gather(records_in(rows), indices, *made.records, into_new);
  }
  for (std::size_t k = 0; k < rows.batches[0].lists.size(); ++k)
    made.lists.push_back(gather(lists_in(rows, k), indices, options));
  return made;
}

list_field concat(std::span<const csr_list> batches, device where, const convert_options& options) {
  using namespace detail;
  require_one_type(batches);
  std::size_t count = 0;
  for (const csr_list& list : batches) count += count_lists(list);
  dynamic_vector offsets = integers_to_fill(count + 1, device::cpu, nullptr);
  auto* next = items_of<std::int64_t>(offsets);
  *next = 0;
  std::vector<dynamic_view> parts;
  for (const csr_list& list : batches) {
    const std::vector<std::int64_t> own = checked_offsets(list, count_lists(list), options);
    const std::int64_t shift = *next - own.front();
    for (std::size_t i = 1; i < own.size(); ++i) *++next = own[i] + shift;
    parts.push_back(as_items(list.values.slice(own.front(), own.back() - own.front())));
  }
  dynamic_vector values = vector_to_fill(shape_of_items(batches[0]), *next, where, options.stream);
  concat(parts, values, options);
  if (where == device::cpu) return {batches[0].name, std::move(offsets), std::move(values)};
  dynamic_vector uploaded = integers_to_fill(count + 1, where, options.stream);
  convert(offsets, uploaded, options);
  return {batches[0].name, std::move(uploaded), std::move(values)};
}

padded_list to_padded(const csr_list& list, std::optional<std::size_t> width,
                      const dynamic_view& fill, const pad_options& options) {
  using namespace detail;
  const trace_range traced("to_padded");
  const auto on = processor_for(list.values, {options.threads, options.stream});
  list_source source({&list, 1}, *on);
  dynamic_vector item = vector_to_fill(source.items(), 1, on->where, options.stream);
  convert(as_items(fill), item, on->options);
  dynamic_vector lengths = integers_to_fill(source.size(), on->where, options.stream);
  const row_totals totals = source.measure(in_order, source.size(), width.value_or(SIZE_MAX),
                                           items_of<std::int64_t>(lengths));
  const std::size_t columns = width.value_or(totals.longest);
  if (totals.longest > columns && !options.truncate) refuse_long_list(list, columns, on->options);
  return {columns, source.copy(checked_multiply(source.size(), columns), item.data(), columns),
          std::move(lengths)};
}

}  // namespace interlane
