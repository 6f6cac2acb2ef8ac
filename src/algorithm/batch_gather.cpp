// A gather from several batches. The indices are sorted by batch, each batch gives its rows to a
// buffer, and a second gather puts those in the order that was asked for:
//
//   batch 0 --+
//   batch 1 --+--> rows, by batch --> destination

#include <algorithm>
#include <numeric>
#include <vector>

#include "algorithm/batch_index.hpp"
#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "device/sharing.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {
namespace detail {
namespace {

/// A move by index takes the padding along, which must not bring what the scratch held before.
void clear_if_padded(const held_records& rows, cuda_stream stream) {
  const geometry& shape = *view_access::shape(rows.view);
  if (static_cast<std::ptrdiff_t>(shape.groups[0].leaf_bytes) == shape.groups[0].tile_stride)
    return;
  const std::size_t bytes = shape.group_bytes(0, rows.view.size());
  std::byte* start = view_access::records_of(rows.view).bases[0];
  if (rows.view.device() == device::cuda) return clear_on_gpu(start, bytes, stream);
  std::fill_n(start, bytes, std::byte{0});
}

}  // namespace
}  // namespace detail

void gather(std::span<const dynamic_view> batches, const dynamic_view& indices,
            const dynamic_view& to, const convert_options& options) {
  using namespace detail;
  if (batches.empty()) fail("there are no batches; give one, which may be empty");
  if (batches.size() == 1) return gather(batches[0], indices, to, options);
  const trace_range traced("gather");
  batch_index table;
  for (const dynamic_view& batch : batches) table.add_batch(batch.size());
  const auto on_host = make_cpu_processor(options);
  const held_numbers held(indices, index_role, *on_host);
  held.require_count(to.size(), "records in the destination");
  held.require_below(table.record_count(), "records in the source");

  // These start as the indices, and end as the place of each record among the rows.
  std::vector<std::uint64_t> places = held.bits_on_host();
  std::vector<std::size_t> ends(batches.size() + 1);
  for (const std::uint64_t index : places) ++ends[table.batch_of(index) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<std::uint64_t> in_batch(places.size());
  for (std::uint64_t& index : places) {
    const std::size_t batch = table.batch_of(index);
    in_batch[ends[batch]] = index - table.first_of(batch);
    index = ends[batch]++;
  }

  const auto on = processor_for(batches[0], options);
  const schema& record = batches[0].schema();
  const held_records rows =
      borrow_rows(record == to.schema() ? row_geometry(to) : row_geometry(to.schema().native()),
                  to.size(), *on);
  clear_if_padded(rows, options.stream);
  const auto numbers = [](const std::uint64_t* first, std::size_t count) {
    return view_of_numbers(first, count, device::cpu);
  };
  convert_options into_rows = options;
  into_rows.keeps_destination = false;
  for (std::size_t batch = 0, first = 0; batch < batches.size(); first = ends[batch++]) {
    const std::size_t count = ends[batch] - first;
    // A batch of other fields is checked even if it gives no rows.
    if (count == 0 && batch > 0 && batches[batch].schema() == record) continue;
    try {
      gather(batches[batch], numbers(in_batch.data() + first, count), rows.view.slice(first, count),
             into_rows);
    } catch (const value_error& fault) {
      throw fault.at(table.first_of(batch) + fault.record());
    }
  }
  try {
    gather(rows.view, numbers(places.data(), places.size()), to, options);
  } catch (const value_error& fault) {
    const std::size_t row = fault.record();
    const auto batch = std::upper_bound(ends.begin(), ends.end() - 1, row) - ends.begin();
    throw fault.at(table.first_of(batch) + in_batch[row]);
  }
}

}  // namespace interlane
