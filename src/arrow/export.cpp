// Takes records apart into Arrow's columns. Arrow wants each field as a C array, so the fields that
// do not lie so, or that nothing keeps alive, are first converted into one, all in the same pass.
// An array of structs is then a longer array of smaller records, which are taken apart in turn.

#include <algorithm>

#include "arrow/nodes.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/arrow/arrow.hpp"
#include "interlane/base/trace.hpp"
#include "io/text.hpp"
#include "ragged/table.hpp"
#include "view/storage.hpp"

namespace interlane {
namespace detail {
namespace {

using memory_owner = std::shared_ptr<const void>;

/// Null unless the field lies in host memory as an aligned C array, in this machine's byte order.
const std::byte* shareable_column(const dynamic_view& records, const field& member) {
  if (records.empty() || records.device() != device::cpu) return nullptr;
  const auto* nested = std::get_if<schema>(&member.element);
  const auto* type = std::get_if<leaf_type>(&member.element);
  if (nested ? !nested->is_native() : type->order != std::endian::native) return nullptr;
  const geometry& shape = *view_access::shape(records);
  const leaf_run& run = shape.runs_from(*member.offset)[0];
  const auto stride = static_cast<std::size_t>(shape.groups[run.place.group].tile_stride);
  if (run.offset > *member.offset || run.offset + run.size < *member.offset + member.size() ||
      stride != shape.width * member.size())
    return nullptr;
  const std::byte* first =
      address_in(view_access::records_of(records), *member.offset, member.size(), 0);
  const std::size_t alignment = nested ? 1 : type->number_size();
  return reinterpret_cast<std::uintptr_t>(first) % alignment == 0 ? first : nullptr;
}

void name_node(arrow_node& node, const std::string& name, const std::string& path) {
  if (!is_utf8(name) || name.find('\0') != std::string::npos)
    fail("Arrow's names are UTF-8 without null bytes; rename field {}", quote(path));
  node.name = name;
}

class batch_exporter {
 public:
  explicit batch_exporter(const convert_options& options) : options_(options) {}

  arrow_node batch(const csr_view& rows, const table_view& whole) const {
    if (!rows.records && rows.lists.empty()) fail("there is no field or list to give to Arrow");
    arrow_node node =
        rows.records ? structs(*rows.records, whole.owner, {}) : arrow_node{"+s", rows.size()};
    for (const csr_list& held : rows.lists)
      node.children.push_back(list(held, rows.size(), whole.owner));
    node.name.clear();
    node.metadata = users_metadata(whole.metadata);
    return node;
  }

 private:
  static bool is_one_struct(const field& member) {
    return member.extents.empty() && std::holds_alternative<schema>(member.element);
  }

  /// Whether export_leaves() only reads the values, which then need no owner.
  static bool is_rewritten(const field& member) {
    const auto* type = std::get_if<leaf_type>(&member.element);
    return type != nullptr &&
           (type->kind == scalar::boolean || type->kind == scalar::bf16 ||
            type->meaning == meaning::string || type->meaning == meaning::unicode);
  }

  /// Each field as a C array, but for single structs, whose members may lie apart.
  std::vector<arrow_buffer> columns(const dynamic_view& records, const memory_owner& owner) const {
    std::vector<arrow_buffer> found;
    std::vector<field> copied;
    std::vector<strided> copies;
    for (const field& member : records.schema().fields()) {
      if (is_one_struct(member)) {
        found.emplace_back();
      } else if (const std::byte* first = shareable_column(records, member);
                 first != nullptr && (owner || is_rewritten(member))) {
        found.emplace_back(owner, first);
      } else {
        const auto copy = allocate_buffer(records.size(), member.size());
        found.push_back(copy);
        copied.push_back(member);
        copies.emplace_back(copy.get(), static_cast<std::ptrdiff_t>(member.size()));
      }
    }
    if (!copies.empty() && !records.empty())
      convert(records, {schema::dense(std::move(copied)).native(), copies, records.size()},
              options_);
    return found;
  }

  /// `values` is what columns() gives for the field.
  arrow_node column(const dynamic_view& records, const memory_owner& owner, const field& member,
                    const arrow_buffer& values, const std::string& path) const {
    const auto* nested = std::get_if<schema>(&member.element);
    if (is_one_struct(member)) {
      const piece bytes{*member.offset, 0, member.size()};
      return structs(view_access::relabel(records, *nested, {&bytes, 1}), owner, path + '.');
    }
    const std::size_t count = records.size() * member.element_count();
    arrow_node node =
        nested ? structs({nested->native(), "aos", values.get(), count}, values, path + '.')
               : export_leaves(std::get<leaf_type>(member.element), values, count, path);
    for (std::size_t axis = member.extents.size(); axis-- > 0;)
      node = fixed_list_of(std::move(node), member.extents[axis]);
    return node;
  }

  arrow_node structs(const dynamic_view& records, const memory_owner& owner,
                     const std::string& prefix) const {
    const std::vector<arrow_buffer> values = columns(records, owner);
    arrow_node node{"+s", records.size()};
    for (const field& member : records.schema().fields()) {
      const std::string path = prefix + member.name;
      node.children.push_back(column(records, owner, member, values[node.children.size()], path));
      name_node(node.children.back(), member.name, path);
    }
    return node;
  }

  arrow_node list(const csr_list& held, std::size_t count, const memory_owner& owner) const {
    const std::vector<std::int64_t> offsets = checked_offsets(held, count, options_);
    const bool is_short = offset_type(held, count) == scalar::i32;
    const dynamic_view items =
        as_items(held.values).slice(offsets.front(), offsets.back() - offsets.front());
    arrow_node node{is_short ? "+l" : "+L", count, {nullptr, offsets_buffer(offsets, is_short)}};
    node.children.push_back(
        column(items, owner, items.schema().fields()[0], columns(items, owner)[0], held.name));
    name_node(node, held.name, held.name);
    return node;
  }

  convert_options options_;
};

arrow_node export_joined(const table_view& rows, const convert_options& options) {
  if (rows.batches.size() == 1) return batch_exporter(options).batch(rows.batches[0], rows);
  table_view joined = share(to_table(rows, "columns", options));
  joined.metadata = rows.metadata;
  return export_joined(joined, options);
}

}  // namespace
}  // namespace detail

void to_arrow(const table_view& rows, ArrowArrayStream* stream, const convert_options& options) {
  const trace_range traced("to_arrow");
  std::vector<detail::arrow_node> batches;
  batches.reserve(rows.batches.size());
  for (const csr_view& batch : rows.batches)
    batches.push_back(detail::batch_exporter(options).batch(batch, rows));
  // A stream has one type, but that of times and strings can depend on their values.
  const auto is_like_first = [&](const auto& batch) { return have_same_type(batch, batches[0]); };
  if (batches.empty() || !std::ranges::all_of(batches, is_like_first)) {
    batches.clear();
    batches.push_back(detail::export_joined(rows, options));
  }
  detail::write_stream(std::move(batches), stream);
}

void to_arrow(const table_view& rows, ArrowSchema* type, ArrowArray* array,
              const convert_options& options) {
  const trace_range traced("to_arrow");
  detail::write_batch(detail::export_joined(rows, options), type, array);
}

}  // namespace interlane
