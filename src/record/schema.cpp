#include "interlane/record/schema.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"
#include "record/text.hpp"

namespace interlane {

struct schema::state {
  std::vector<field> fields;
  std::vector<leaf> leaves;
  std::vector<std::size_t> leaves_by_name;
  std::size_t size = 0;
  std::size_t alignment = 1;
  std::size_t depth = 1;
  std::size_t name_bytes = 0;         ///< Of the leaves.
  std::size_t nested_name_bytes = 0;  ///< Of those of each nested record, at any depth.
  std::string text;
};

namespace detail {
namespace {

void check_alignment(std::size_t alignment, std::string_view owner) {
  if (!std::has_single_bit(alignment) || alignment > max_alignment) {
    fail("the alignment of {} is {}; it must be a power of two up to {}", owner, alignment,
         max_alignment);
  }
}

void check_record_size(std::size_t size) {
  if (size > max_record_bytes) fail("a record takes at most 16 MiB, and this one is larger");
}

void check_leaf_type(const leaf_type& type, const std::string& name) {
  if (type.kind != scalar::bytes && type != leaf_type::of(type.kind)) {
    fail("field {} has the wrong size or alignment for {}", quote(name), to_string(type));
  }
  check_record_size(type.size);
  if (type.alignment != type.size || type.kind == scalar::bytes) {
    check_alignment(type.alignment, "field " + quote(name));
  }
  if (type.size == 0 || type.size % type.alignment != 0) {
    fail("field {} has {} bytes; its size must be a positive multiple of its alignment, {}",
         quote(name), type.size, type.alignment);
  }
}

void check_leaf_count(std::size_t leaves) {
  if (leaves > max_leaves) fail("a record has at most {} leaves", max_leaves);
}

void check_name_bytes(std::size_t bytes) {
  if (bytes > max_total_name_bytes)
    fail("the leaves' names take at most 96 MiB, counted at each level of nesting");
}

/// Returns the field's number of leaves.
std::size_t check_field(const field& member) {
  if (member.name.empty()) fail("a field's name cannot be empty");
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested) check_leaf_type(std::get<leaf_type>(member.element), member.name);
  std::size_t leaves = nested ? nested->leaves().size() : 1;
  for (const std::size_t extent : member.extents) {
    if (extent == 0) fail("field {} is an array of length 0", quote(member.name));
    check_leaf_count(extent);
    check_leaf_count(leaves *= extent);
  }
  check_record_size(member.offset.value_or(0));
  return leaves;
}

void check_fields_apart(std::span<const field> fields) {
  std::vector<const field*> sorted;
  for (const field& member : fields) sorted.push_back(&member);

  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->name < b->name; });
  const auto twin = std::adjacent_find(sorted.begin(), sorted.end(),
                                       [](auto* a, auto* b) { return a->name == b->name; });
  if (twin != sorted.end()) fail("field {} appears twice", quote((*twin)->name));

  std::stable_sort(sorted.begin(), sorted.end(),
                   [](auto* a, auto* b) { return *a->offset < *b->offset; });
  const auto clash = std::adjacent_find(sorted.begin(), sorted.end(), [](auto* a, auto* b) {
    return *a->offset + field_size(*a) > *b->offset;
  });
  if (clash != sorted.end()) {
    fail("fields {} and {} overlap at byte {}", quote(clash[0]->name), quote(clash[1]->name),
         *clash[1]->offset);
  }
}

std::string element_name(const field& member, std::size_t element) {
  std::string name = member.name;
  std::size_t below = element_count(member);
  for (const std::size_t extent : member.extents) {
    below /= extent;
    name += '[' + std::to_string(element / below % extent) + ']';
  }
  return name;
}

void append_leaves(std::vector<leaf>& leaves, const field& member, std::size_t index) {
  const auto append = [&](std::string name, const leaf_type& type, std::size_t offset) {
    if (name.size() > max_leaf_name_bytes) {
      fail("a leaf's name takes at most {} bytes, and the one that starts {} is longer",
           max_leaf_name_bytes, quote(name.substr(0, 24)));
    }
    leaves.push_back({std::move(name), type, offset, index});
  };
  for (std::size_t element = 0; element < element_count(member); ++element) {
    std::string name = element_name(member, element);
    const std::size_t offset = *member.offset + element * element_size(member);
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      for (const leaf& inner : nested->leaves()) {
        append(name + '.' + inner.name, inner.type, offset + inner.offset);
      }
    } else {
      append(std::move(name), std::get<leaf_type>(member.element), offset);
    }
  }
}

std::vector<std::size_t> index_by_name(const std::vector<leaf>& leaves) {
  std::vector<std::size_t> order(leaves.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return leaves[a].name < leaves[b].name; });
  const auto twin = std::adjacent_find(
      order.begin(), order.end(), [&](auto a, auto b) { return leaves[a].name == leaves[b].name; });
  if (twin != order.end()) fail("two leaves are both named {}", quote(leaves[*twin].name));
  return order;
}

}  // namespace
}  // namespace detail

struct detail::schema_access {
  /// The leaves in the order of their names, from this name on.
  static std::span<const std::size_t> leaves_from(const schema& record, std::string_view name) {
    const auto& order = record.state_->leaves_by_name;
    const auto is_before = [&](std::size_t i) { return record.state_->leaves[i].name < name; };
    return {std::partition_point(order.begin(), order.end(), is_before), order.end()};
  }
};

schema::schema(std::vector<field> fields, const schema_options& options) {
  using namespace detail;
  if (fields.empty()) fail("a record needs at least one field, as in x:f32");
  auto built = std::make_shared<state>();

  std::size_t leaf_count = 0;
  std::size_t inherited_name_bytes = 0;
  std::size_t cursor = 0;
  for (field& member : fields) {
    check_leaf_count(leaf_count += check_field(member));
    if (!member.offset) member.offset = default_offset(member, cursor, options.packed);
    check_record_size(cursor = *member.offset + field_size(member));
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      built->depth = std::max(built->depth, nested->state_->depth + 1);
      built->nested_name_bytes += nested->state_->name_bytes + nested->state_->nested_name_bytes;
      inherited_name_bytes += element_count(member) * nested->state_->name_bytes;
    }
  }
  if (built->depth > max_nesting) fail("records nest at most {} deep", max_nesting);
  check_fields_apart(fields);

  built->alignment = options.alignment.value_or(default_alignment(fields, options.packed));
  check_alignment(built->alignment, "the record");
  const std::size_t least_size = default_size(fields, built->alignment);
  built->size = options.size.value_or(least_size);
  check_record_size(built->size);
  if (built->size < least_size || built->size % built->alignment != 0) {
    fail("the record's size is {}, but must be at least {} and a multiple of its alignment, {}",
         built->size, least_size, built->alignment);
  }

  check_name_bytes(built->nested_name_bytes + inherited_name_bytes);
  built->leaves.reserve(leaf_count);
  for (std::size_t i = 0; i < fields.size(); ++i) append_leaves(built->leaves, fields[i], i);
  for (const leaf& value : built->leaves) built->name_bytes += value.name.size();
  check_name_bytes(built->nested_name_bytes + built->name_bytes);
  built->leaves_by_name = index_by_name(built->leaves);
  built->text = print_record(fields, built->size, built->alignment);
  built->fields = std::move(fields);
  state_ = std::move(built);
}

schema schema::parse(std::string_view text) { return detail::parse_record(text); }

std::size_t schema::size() const noexcept { return state_->size; }
std::size_t schema::alignment() const noexcept { return state_->alignment; }
std::span<const field> schema::fields() const noexcept { return state_->fields; }
std::span<const leaf> schema::leaves() const noexcept { return state_->leaves; }
const std::string& schema::text() const noexcept { return state_->text; }

std::optional<std::size_t> schema::find_leaf(std::string_view name) const {
  const auto rest = detail::schema_access::leaves_from(*this, name);
  if (rest.empty() || state_->leaves[rest[0]].name != name) return std::nullopt;
  return rest[0];
}

std::vector<std::size_t> detail::leaves_inside(const schema& record, std::string_view name) {
  std::vector<std::size_t> found;
  for (const char sequel : {'.', '['}) {
    const std::string start = std::string(name) + sequel;
    for (const std::size_t i : schema_access::leaves_from(record, start)) {
      if (!record.leaves()[i].name.starts_with(start)) break;
      found.push_back(i);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace interlane
