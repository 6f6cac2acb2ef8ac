// A gather from several batches. The indices are sorted by batch, each batch gives its rows to a
// buffer, and a second gather puts those in the order that was asked for:
//
//   batch 0 --+
//   batch 1 --+--> rows, by batch --> destination

#include <numeric>
#include <vector>

#include "algorithm/batch_index.hpp"
#include "algorithm/operands.hpp"
#include "base/fail.hpp"
#include "interlane/algorithm/arguments.hpp"
#include "interlane/algorithm/reorder.hpp"
#include "interlane/base/trace.hpp"

namespace interlane {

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
  const auto numbers = [](const std::uint64_t* first, std::size_t count) {
    return view_of_numbers(first, count, device::cpu);
  };
  convert_options into_rows = options;
  into_rows.keeps_destination = false;
  for (std::size_t batch = 0, first = 0; batch < batches.size(); first = ends[batch++]) {
    const std::size_t count = ends[batch] - first;
    if (count == 0 && batch > 0) continue;
    try {
      gather(batches[batch], numbers(in_batch.data() + first, count), rows.view.slice(first, count),
             into_rows);
    } catch (const value_error& fault) {
      throw fault.at(table.first_of(batch) + fault.record());
    }
  }
  gather(rows.view, numbers(places.data(), places.size()), to, options);
}

}  // namespace interlane
