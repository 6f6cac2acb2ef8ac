#include <algorithm>
#include <utility>

#include "interlane/io/writer.hpp"
#include "interlane/ragged/sliced_ell.hpp"
#include "io/formats.hpp"
#include "io/memory.hpp"
#include "io/origin.hpp"
#include "io/saving.hpp"
#include "io/sparse_rows.hpp"
#include "io/text.hpp"
#include "ragged/table.hpp"

namespace interlane {
namespace detail {
namespace {

dataset sliced_ell_tables(const contents& all, output_file& output) {
  const table_info& table = only_filled_table("sliced ELL", all);
  if (!table.packed) fail("{} has no lists", table_label(table));
  sliced_ell_options lists{table.lists[0].name, table.lists.size() > 1 ? table.lists[1].name : ""};
  if (lists.values == "indices") std::swap(lists.indices, lists.values);
  if (table.record || table.lists.size() > 2) {
    fail_with("sliced ELL holds only a list of indices and one of values; choose them with " +
              hint(file_option::fields, "indices,values"));
  }
  sliced_ell matrix = to_sliced_ell(*table.packed, lists);
  const std::vector<std::size_t> order = table.packed->permutation();
  dynamic_vector rows = make_array(leaf_type::of(scalar::i64), order.size());
  std::ranges::copy(order, items_of<std::size_t>(rows));

  dataset data;
  data.tables.push_back({"offsets", std::move(matrix.offsets)});
  data.tables.push_back({"indices", std::move(matrix.indices)});
  data.tables.push_back({"values", std::move(matrix.values)});
  data.tables.push_back({"order", std::move(rows)});
  data.metadata = {
      {"rows", std::to_string(matrix.rows)},
      {"columns", std::to_string(std::max(matrix.columns, kept_columns(all.metadata)))},
      {"entries", std::to_string(matrix.entries)},
      {"slice_size", std::to_string(matrix.slice_size)}};
  for (const auto& [key, value] : all.metadata) {
    if (key != columns_key && data.metadata.emplace(key, value).first->second != value)
      output.note("sliced ELL gives the metadata " + excerpt(key) + " a value of its own");
  }
  for (const table_info& other : all.tables) {
    if (&other != &table) output.note("sliced ELL has no place for " + table_label(other));
  }
  return data;
}

}  // namespace
}  // namespace detail

file_contents pack_file(reader from, const std::filesystem::path& to,
                        const pack_file_options& options) {
  using namespace detail;
  const file_contents input = from.contents();
  file_in_progress file(to.string(),
                        {.threads = options.packing.threads, .format = file_format::safetensors});
  const dataset data = std::move(from).read({.device = options.device});
  std::unique_ptr<source> rows = memory_source(data, nullptr);
  contents wanted = rows->contents();
  for (std::size_t i = 0; i < data.tables.size(); ++i) {
    table_info& table = wanted.tables[i];
    table.layout = fitting_layout("columns", table.record);
    if (table.lists.empty()) continue;
    table = packed_table(table.name, pack(data.tables[i], options.packing).to(device::cpu));
  }
  if (std::ranges::all_of(wanted.tables, [](const table_info& table) { return !table.packed; })) {
    fail("{}: there are no lists to pack; convert records of one size to the layout aosoa",
         input.path);
  }
  if (options.sliced_ell) {
    // The arrays that are written look nothing like the input's tables, so they cannot be checked.
    keep_tables_of_origin(file.output(), file_format::safetensors, wanted);
    rows = owning_source(sliced_ell_tables(wanted, file.output()));
    wanted = rows->contents();
    set_layout(wanted, "columns");
  }
  file.fill(*rows, std::move(wanted));
  return file.publish(data.notes);
}

}  // namespace interlane
