#include "ragged/table.hpp"

#include <algorithm>

#include "base/scanner.hpp"
#include "interlane/ragged/rows.hpp"
#include "interlane/ragged/unpack.hpp"
#include "ragged/numbers.hpp"
#include "ragged/packers.hpp"
#include "record/rules.hpp"
#include "view/storage.hpp"

namespace interlane {

namespace {

/// Of a table or a csr_view.
std::size_t count_records(const auto& rows) {
  if (rows.records) return rows.records->size();
  return rows.lists.empty() || rows.lists[0].offsets.empty() ? 0 : rows.lists[0].offsets.size() - 1;
}

}  // namespace

csr_list list_field::view() const { return {name, offsets.view(), values.view()}; }

std::size_t table::size() const noexcept { return count_records(*this); }

csr_view table::view() const {
  csr_view borrowed;
  if (records) borrowed.records = records->view();
  for (const list_field& list : lists) borrowed.lists.push_back(list.view());
  return borrowed;
}

std::size_t csr_view::size() const noexcept { return count_records(*this); }

std::size_t table_view::size() const noexcept {
  std::size_t count = 0;
  for (const csr_view& batch : batches) count += batch.size();
  return count;
}

namespace detail {
namespace {

schema one_value(const leaf_type& type) { return schema(std::vector{field{"value", type}}); }

/// The one field of the record that holds an item of these values.
field item_field(const schema& values) {
  const std::span<const field> fields = values.fields();
  if (fields.size() > 1) return {"value", values};
  return {"value", fields[0].element, fields[0].extents};
}

/// The same fields with nothing between them, at any depth.
schema dense_record(const schema& record) {
  std::vector<field> fields;
  for (const field& member : record.fields()) {
    field& made = fields.emplace_back(field{member.name, member.element, member.extents});
    if (const auto* nested = std::get_if<schema>(&member.element))
      made.element = dense_record(*nested);
  }
  return schema::dense(std::move(fields));
}

std::string text_of_fields(const table_fields& rows) {
  std::string text = rows.record ? rows.record->native().text() : "";
  for (const list_info& list : rows.lists) {
    text += fmt::format("{}{}:list of {}", text.empty() ? "" : " ", quote_if_needed(list.name),
                        type_text(list.values_schema().fields()[0]));
  }
  return text;
}

table_fields fields_of_batch(const csr_view& batch) {
  table_fields held;
  if (batch.records) held.record = batch.records->schema();
  for (const csr_list& list : batch.lists)
    held.lists.push_back(list_info::of(list.name, list.values.schema().native()));
  return held;
}

}  // namespace

void require_same_fields(std::string_view subject, const table_fields& table,
                         const table_fields& batch, std::string_view other) {
  const auto without_padding = [](table_fields rows) {
    if (rows.record) rows.record = dense_record(*rows.record);
    return text_of_fields(rows);
  };
  if (text_of_fields(table) == text_of_fields(batch) ||
      without_padding(table) == without_padding(batch))
    return;
  fail("{} has `{}`, but {} has `{}`", subject, text_of_fields(table), other,
       text_of_fields(batch));
}

void require_like_batches(const table_view& rows) {
  if (rows.batches.empty()) fail("a table_view needs a batch, which may be empty");
  for (const csr_view& batch : rows.batches) {
    for (const csr_list& list : batch.lists) offset_type(list, batch.size());
  }
  if (rows.batches.size() == 1) return;
  const table_fields fields = fields_of_batch(rows.batches[0]);
  for (const csr_view& batch : std::span(rows.batches).subspan(1))
    require_same_fields("the table", fields, fields_of_batch(batch));
}

std::vector<dynamic_view> records_in(const table_view& rows) {
  std::vector<dynamic_view> all;
  all.reserve(rows.batches.size());
  for (const csr_view& batch : rows.batches) all.push_back(*batch.records);
  return all;
}

std::vector<csr_list> lists_in(const table_view& rows, std::size_t k) {
  std::vector<csr_list> all;
  all.reserve(rows.batches.size());
  for (const csr_view& batch : rows.batches) all.push_back(batch.lists[k]);
  return all;
}

dynamic_view view_of_array(const leaf_type& type, const void* data, std::size_t count,
                           device where) {
  return {one_value(type), "aos", data, count, where};
}

dynamic_vector make_array(const leaf_type& type, std::size_t count, device where) {
  return {one_value(type), "aos", count, where};
}

list_field make_list(std::string name, const leaf_type& type, std::size_t count, std::size_t values,
                     device where) {
  return {std::move(name), dynamic_vector("offset:i64", "aos", count + 1, where),
          make_array(type, values, where)};
}

list_field make_list(const list_info& list, std::size_t count, device where) {
  return {list.name, dynamic_vector("offset:i64", "aos", count + 1, where),
          dynamic_vector(list.values_schema(), "aos", list.values, where)};
}

scalar offset_type(const csr_list& list, std::size_t count) {
  const schema& record = list.offsets.schema();
  const leaf_type type = record.leaf_at(0).type;
  const bool is_one_leaf = record.size() == type.size;
  if (!is_one_leaf || !is_integer(type.kind) || type.size < 4) {
    fail("the offsets of list {} are {}, and must be integers of 4 or 8 bytes", quote(list.name),
         is_one_leaf ? to_string(type) : quote(record.text()));
  }
  if (list.offsets.size() != count + 1) {
    fail("list {} has {} offsets, but {} records need {}", quote(list.name), list.offsets.size(),
         count, count + 1);
  }
  return type.kind;
}

std::vector<std::int64_t> checked_offsets(const csr_list& list, std::size_t count,
                                          const convert_options& options) {
  csr_arrays arrays{nullptr, nullptr, list.values.size(), 0, offset_type(list, count)};
  std::optional<dynamic_vector> on_host;
  if (list.offsets.device() == device::cpu && list.offsets.schema().is_native())
    arrays.offsets = array_start(list.offsets);
  if (arrays.offsets == nullptr) {
    on_host = copy_of_items(list.offsets, device::cpu, options);
    arrays.offsets = on_host->data();
  }
  std::vector<std::int64_t> offsets(count + 1);
  arrays.with_offset_type([&](auto type) {
    for (std::size_t i = 0; i < count; ++i) {
      const offset_pair run = arrays.bounds(i, type);
      if (!arrays.holds(run)) fail_offsets({list.name, {}}, arrays, i, run);
      offsets[i] = run.first;
      offsets[i + 1] = run.end;
    }
  });
  return offsets;
}

const std::byte* array_start(const dynamic_view& array) {
  if (array.changes_values()) return nullptr;
  const geometry& shape = *view_access::shape(array);
  const std::size_t size = shape.record.size();
  if (array.empty() || shape.groups.size() > 1) return nullptr;
  const group_geometry& group = shape.groups[0];
  const bool is_dense = static_cast<std::size_t>(group.tile_stride) == shape.width * size;
  // Gaps that are not the view's own may hold someone else's fields.
  if (shape.record.value_bytes() < size ? !is_dense || !group.owned : !is_dense && array.size() > 1)
    return nullptr;
  if (shape.width > 1 && (shape.record.leaf_count() > 1 || shape.record.value_bytes() < size))
    return nullptr;
  const leaf_run& first = shape.runs[0];
  for (const leaf_run& run : shape.runs) {
    if (run.place != first.place_of(run.offset)) return nullptr;
  }
  if (first.place.offset < first.offset) return nullptr;
  return address_in(view_access::records_of(array), first.offset, first.size, 0) - first.offset;
}

dynamic_view as_items(const dynamic_view& values) {
  const std::span<const field> fields = values.schema().fields();
  if (fields.size() == 1 && fields[0].name == "value" && fields[0].size() == values.schema().size())
    return values;
  const schema record(std::vector{item_field(values.schema())});
  if (record == values.schema()) return values;
  const piece bytes{fields.size() > 1 ? 0 : *fields[0].offset, 0, record.size()};
  if (!values.changes_values()) return view_access::relabel(values, record, {&bytes, 1});
  return view_access::show_as(
      view_access::stored(values), record,
      chain_pieces(view_access::shown(values)->pieces, {&bytes, 1}, values.schema()));
}

dynamic_vector copy_of_items(const dynamic_view& values, device where,
                             const convert_options& options) {
  const dynamic_view items = as_items(values);
  dynamic_vector copy(items.schema().native(), "aos", items.size(), where);
  convert(items, copy, options);
  return copy;
}

list_field& list_named(table& rows, const std::string& name) {
  return *std::find_if(rows.lists.begin(), rows.lists.end(),
                       [&](const list_field& list) { return list.name == name; });
}

const std::byte* first_field_named(const table& rows, const std::string& name) {
  const schema& record = rows.records->schema();
  return rows.records->data() + *record.fields()[field_index(record, name)].offset;
}

}  // namespace detail

list_info list_info::of(std::string name, const schema& values) {
  const field item = detail::item_field(values);
  const auto* type = std::get_if<leaf_type>(&item.element);
  if (type && item.extents.empty()) return {std::move(name), *type};
  const schema record(std::vector{item});
  const bool is_one_leaf = record.leaf_count() == 1 && record.value_bytes() == record.size();
  return {.name = std::move(name),
          .type = is_one_leaf ? record.leaf_at(0).type
                              : leaf_type::bytes(record.size(), record.alignment()),
          .item = record};
}

schema list_info::values_schema() const { return item ? *item : detail::one_value(type); }

table_view share(table rows) {
  const auto owner = std::make_shared<const table>(std::move(rows));
  return {.name = owner->name, .batches = {owner->view()}, .owner = owner};
}

table to_table(const table_view& rows, const layout& rule, const convert_options& options) {
  detail::require_like_batches(rows);
  const csr_view& model = rows.batches[0];
  table made{.name = rows.name, .records = {}};
  convert_options into_new = options;
  into_new.keeps_destination = false;
  if (model.records) {
    made.records.emplace(model.records->schema().native(), rule, rows.size());
    concat(detail::records_in(rows), *made.records, into_new);
  }
  for (std::size_t k = 0; k < model.lists.size(); ++k)
    made.lists.push_back(concat(detail::lists_in(rows, k), device::cpu, into_new));
  return made;
}

}  // namespace interlane
