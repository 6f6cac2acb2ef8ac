#include "interlane/record/schema.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"
#include "record/leaf_type.hpp"
#include "record/name_patterns.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"
#include "record/schema_state.hpp"
#include "record/text.hpp"

namespace interlane {
namespace detail {
namespace {

/// Also drops a byte order from single bytes, so that equal records have equal text.
void check_field(field& member) {
  if (member.name.empty()) fail("a field's name cannot be empty");
  if (auto* type = std::get_if<leaf_type>(&member.element)) {
    check_leaf_type(*type, member.name);
    if (type->number_size() == 1) type->order = std::endian::native;
  }
  if (std::ranges::count(member.extents, std::size_t{0}) > 0)
    fail("field {} is an array of length 0", quote(member.name));
  std::size_t size = member.element_size();
  for (const std::size_t extent : member.extents) {
    size *= std::min(extent, max_record_bytes + 1);
    if (size > max_record_bytes) {
      fail("a record takes at most 16 MiB, and its field {}:{} is larger",
           quote_if_needed(member.name), type_text(member).substr(0, 200));
    }
  }
  check_record_size(member.offset.value_or(0));
}

std::size_t longest_leaf_name(const field& member) {
  const auto* nested = std::get_if<schema>(&member.element);
  std::size_t bytes = member.name.size() + (nested ? 1 + state_of(*nested).longest_name : 0);
  for (const std::size_t extent : member.extents) bytes += 2 + std::to_string(extent - 1).size();
  if (bytes > max_leaf_name_bytes) {
    fail("a leaf's name takes at most {} bytes, and the one that starts {} is longer",
         max_leaf_name_bytes, quote(member.name.substr(0, 24)));
  }
  return bytes;
}

std::vector<std::size_t> sort_by_name(std::span<const field> fields) {
  std::vector<std::size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  const auto name = [&](std::size_t i) -> const std::string& { return fields[i].name; };
  std::ranges::sort(order, {}, name);
  const auto twin = std::ranges::adjacent_find(order, {}, name);
  if (twin != order.end()) fail("field {} appears twice", quote(name(*twin)));
  return order;
}

void check_fields_apart(std::span<const field> fields) {
  std::vector<const field*> sorted;
  for (const field& member : fields) sorted.push_back(&member);
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](auto* a, auto* b) { return *a->offset < *b->offset; });
  const auto clash = std::adjacent_find(sorted.begin(), sorted.end(), [](auto* a, auto* b) {
    return *a->offset + a->size() > *b->offset;
  });
  if (clash != sorted.end()) {
    fail("fields {} and {} overlap at byte {}", quote(clash[0]->name), quote(clash[1]->name),
         *clash[1]->offset);
  }
}

/// A field named `pos.x` may have the leaves of a field `pos`.
void check_leaf_names(std::span<const field> fields) {
  const auto is_path = [](const field& member) {
    return member.name.find_first_of(".[") != std::string::npos;
  };
  if (std::ranges::none_of(fields, is_path)) return;
  const std::vector<std::string> names = names_of(fields);
  const name_index index(names);
  std::map<std::size_t, schema> alone;
  for (const field& member : fields) {
    for (const std::size_t owner : index.owners(member.name)) {
      std::vector<leaf> leaves;
      append_leaves(leaves, part_of(member), member.name);
      const schema& other = alone.try_emplace(owner, std::vector{fields[owner]}).first->second;
      for (const leaf& value : leaves) {
        if (other.find_leaf(value.name)) fail("two leaves are both named {}", quote(value.name));
      }
    }
  }
}

}  // namespace
}  // namespace detail

std::size_t field::element_size() const {
  const auto* nested = std::get_if<schema>(&element);
  return nested ? nested->size() : std::get<leaf_type>(element).size;
}

std::size_t field::element_count() const {
  return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies<>());
}

schema::schema(std::vector<field> fields, const schema_options& options) {
  using namespace detail;
  if (fields.empty()) fail("a record needs at least one field, as in x:f32");
  auto built = std::make_shared<state>();
  built->first_leaves.reserve(fields.size() + 1);
  built->first_leaves.push_back(0);

  std::size_t cursor = 0;
  for (field& member : fields) {
    check_field(member);
    if (!member.offset) member.offset = default_offset(member, cursor, options.packed);
    check_record_size(cursor = *member.offset + member.size());
    const std::size_t count = member.element_count();
    built->first_leaves.push_back(built->first_leaves.back() + count * leaves_in_element(member));
    built->longest_name = std::max(built->longest_name, longest_leaf_name(member));
    built->leaf_alignment = std::max(built->leaf_alignment, leaf_alignment(member));
    built->name_bytes += member.name.size();
    if (const auto* nested = std::get_if<schema>(&member.element)) {
      const state& inner = *nested->state_;
      built->value_bytes += count * inner.value_bytes;
      built->is_native &= inner.is_native;
      built->has_holes |= inner.has_holes;
      built->depth = std::max(built->depth, inner.depth + 1);
      built->declared_fields += inner.declared_fields;
      built->name_bytes += inner.name_bytes;
      built->kept_name_bytes += inner.kept_name_bytes;
    } else {
      const leaf_type& type = std::get<leaf_type>(member.element);
      built->value_bytes += count * type.size;
      built->is_native &= type.order == std::endian::native;
      ++built->declared_fields;
      for (const auto& [key, value] : type.labels) built->name_bytes += key.size() + value.size();
    }
  }
  if (built->declared_fields > max_fields) fail("a record has at most {} fields", max_fields);
  if (built->depth > max_nesting) fail("records nest at most {} deep", max_nesting);
  built->kept_name_bytes += built->name_bytes;
  if (built->kept_name_bytes > max_total_name_bytes)
    fail("the fields' names take at most 96 MiB, counted at each level of nesting");
  built->fields_by_name = sort_by_name(fields);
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
  built->has_holes |= built->size != least_size ||
                      !has_default_offsets(fields, is_packed(fields, built->alignment));
  check_leaf_names(fields);
  built->text = print_record(fields, built->size, built->alignment);
  built->fields = std::move(fields);
  state_ = std::move(built);
}

schema schema::as_placed(std::vector<field> fields, std::size_t size) {
  using namespace detail;
  for (field& member : fields) {
    check_field(member);
    if (!member.offset) fail("field {} gives no offset", quote(member.name));
  }
  const bool as_in_c = has_default_offsets(fields, false) &&
                       size == default_size(fields, default_alignment(fields, false));
  return schema(std::move(fields), {.packed = !as_in_c, .size = size});
}

schema schema::dense(std::vector<field> fields) {
  std::size_t size = 0;
  for (field& member : fields) {
    member.offset = size;
    detail::check_field(member);
    size += member.size();
  }
  return as_placed(std::move(fields), size);
}

schema schema::parse(std::string_view text) { return detail::parse_record(text); }

schema schema::native() const {
  if (is_native()) return *this;
  std::vector<field> turned = state_->fields;
  for (field& member : turned) {
    if (auto* nested = std::get_if<schema>(&member.element)) {
      *nested = nested->native();
    } else {
      std::get<leaf_type>(member.element).order = std::endian::native;
    }
  }
  return schema(std::move(turned), {.size = size(), .alignment = alignment()});
}

std::size_t schema::size() const noexcept { return state_->size; }
std::size_t schema::alignment() const noexcept { return state_->alignment; }
std::size_t schema::value_bytes() const noexcept { return state_->value_bytes; }
std::span<const field> schema::fields() const noexcept { return state_->fields; }
std::size_t schema::leaf_count() const noexcept { return state_->first_leaves.back(); }
bool schema::is_native() const noexcept { return state_->is_native; }
const std::string& schema::text() const noexcept { return state_->text; }

}  // namespace interlane
