#include "ragged/table.hpp"

#include <algorithm>

#include "interlane/ragged/unpack.hpp"
#include "record/rules.hpp"

namespace interlane {

std::size_t table::size() const noexcept {
  if (records) return records->size();
  return lists.empty() || lists[0].offsets.empty() ? 0 : lists[0].offsets.size() - 1;
}

std::size_t csr_view::size() const noexcept {
  if (records) return records->size();
  return lists.empty() || lists[0].offsets.empty() ? 0 : lists[0].offsets.size() - 1;
}

std::size_t table_view::size() const noexcept {
  std::size_t count = 0;
  for (const csr_view& batch : batches) count += batch.size();
  return count;
}

namespace detail {
namespace {

schema one_value(const leaf_type& type) { return schema(std::vector{field{"value", type}}); }

}  // namespace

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

list_field& list_named(table& rows, const std::string& name) {
  return *std::find_if(rows.lists.begin(), rows.lists.end(),
                       [&](const list_field& list) { return list.name == name; });
}

const std::byte* first_field_named(const table& rows, const std::string& name) {
  const schema& record = rows.records->schema();
  return rows.records->data() + *record.fields()[field_index(record, name)].offset;
}

}  // namespace detail
}  // namespace interlane
