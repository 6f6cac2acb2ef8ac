// From names to the parts of a record, and from a record to its leaves.

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"
#include "record/schema_state.hpp"

namespace interlane {
namespace detail {
namespace {

std::string element_name(std::string name, const field& array, std::size_t element) {
  std::size_t below = array.element_count();
  for (const std::size_t extent : array.extents) {
    below /= extent;
    name += '[' + std::to_string(element / below % extent) + ']';
  }
  return name;
}

/// Removes an index like `[12]` from the start of `path`.
std::optional<std::size_t> take_index(std::string_view& path) {
  std::size_t index = 0;
  const char* last = path.data() + path.size();
  const auto [end, status] = std::from_chars(path.data() + 1, last, index);
  const bool has_leading_zero = end > path.data() + 2 && path[1] == '0';
  if (status != std::errc() || end == last || *end != ']' || has_leading_zero) return std::nullopt;
  path = {end + 1, last};
  return index;
}

std::optional<part> find_in(const schema& record, std::string_view path);

/// Follows the rest of a path, such as `[2].x`, from a whole field.
std::optional<part> follow_path(part found, std::string_view path) {
  while (path.starts_with('[')) {
    const auto index = take_index(path);
    if (!index || found.extents.empty() || *index >= found.extents[0]) return std::nullopt;
    found = part_at(std::move(found), *index);
    found.first_leaf += *index * found.element_count() * leaves_in_element(found);
  }
  if (path.empty()) return found;
  const auto* nested = std::get_if<schema>(&found.element);
  auto inner = nested && path[0] == '.' ? find_in(*nested, path.substr(1)) : std::nullopt;
  if (!inner) return std::nullopt;
  inner->extents.insert(inner->extents.begin(), found.extents.begin(), found.extents.end());
  inner->strides.insert(inner->strides.begin(), found.strides.begin(), found.strides.end());
  *inner->offset += *found.offset;
  inner->first_leaf += found.first_leaf;
  return inner;
}

/// A field's own name may have dots and brackets, so the longest that fits is tried first.
std::optional<part> find_in(const schema& record, std::string_view path) {
  for (std::size_t cut = path.size(); cut != std::string_view::npos && cut > 0;
       cut = path.find_last_of(".[", cut - 1)) {
    const auto index = record.find_field(path.substr(0, cut));
    if (!index) continue;
    part whole = part_of(record.fields()[*index]);
    whole.first_leaf = state_of(record).first_leaves[*index];
    if (auto found = follow_path(std::move(whole), path.substr(cut))) return found;
  }
  return std::nullopt;
}

struct leaf_position {
  std::size_t field;
  std::size_t element;
  std::size_t inner_leaf;
};

leaf_position position_of(const schema& record, std::size_t index) {
  const auto& firsts = state_of(record).first_leaves;
  const std::size_t owner = std::ranges::upper_bound(firsts, index) - firsts.begin() - 1;
  const std::size_t each = leaves_in_element(record.fields()[owner]);
  return {owner, (index - firsts[owner]) / each, (index - firsts[owner]) % each};
}

}  // namespace

std::pair<std::size_t, std::size_t> locate_leaf(const schema& record, std::size_t index) {
  if (index >= record.leaf_count())
    fail("there is no leaf {}: the record has {}", index, record.leaf_count());
  const leaf_position at = position_of(record, index);
  const field& member = record.fields()[at.field];
  const std::size_t start = *member.offset + at.element * member.element_size();
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested) return {start, member.element_size()};
  const auto [offset, size] = locate_leaf(*nested, at.inner_leaf);
  return {start + offset, size};
}

void append_leaves(std::vector<leaf>& leaves, const part& whole, const std::string& name,
                   std::size_t owner) {
  const std::size_t count = whole.element_count();
  if (leaves.size() + count * leaves_in_element(whole) > max_leaves)
    fail("{} would have to be taken leaf by leaf, which works for at most {} leaves", quote(name),
         max_leaves);
  for (std::size_t element = 0; element < count; ++element) {
    std::string path = element_name(name, whole, element);
    const std::size_t offset = element_offset(whole, element);
    if (const auto* nested = std::get_if<schema>(&whole.element)) {
      for (const field& inner : nested->fields())
        append_leaves(leaves, part_of(inner, offset), path + '.' + inner.name, owner);
    } else {
      leaves.push_back({std::move(path), std::get<leaf_type>(whole.element), offset, owner});
    }
  }
}

std::string name_at(const schema& record, std::size_t offset) {
  for (const field& member : record.fields()) {
    const std::size_t inside = offset - *member.offset;
    if (inside >= member.size()) continue;
    const std::size_t size = member.element_size();
    std::string name = element_name(member.name, member, inside / size);
    const auto* nested = std::get_if<schema>(&member.element);
    const std::string rest = nested ? name_at(*nested, inside % size) : "";
    return rest.empty() ? name : name.append(1, '.').append(rest);
  }
  return {};
}

}  // namespace detail

std::optional<std::size_t> schema::find_field(std::string_view name) const {
  const auto& order = state_->fields_by_name;
  const auto found = std::partition_point(
      order.begin(), order.end(), [&](std::size_t i) { return state_->fields[i].name < name; });
  if (found == order.end() || state_->fields[*found].name != name) return std::nullopt;
  return *found;
}

std::optional<part> schema::find(std::string_view name) const {
  if (name.size() > state_->longest_name) return std::nullopt;
  std::optional<part> found = detail::find_in(*this, name);
  if (found) found->name = name;
  return found;
}

std::optional<std::size_t> schema::find_leaf(std::string_view name) const {
  const std::optional<part> found = find(name);
  if (!found || !found->extents.empty() || std::holds_alternative<schema>(found->element))
    return std::nullopt;
  return found->first_leaf;
}

std::span<const leaf> schema::leaves() const {
  return state_->leaves.get([this] {
    if (leaf_count() > max_leaves) {
      detail::fail(
          "this takes a record leaf by leaf, which works for at most {} leaves, and `{}` "
          "has {}",
          max_leaves, detail::list_fields(*this), leaf_count());
    }
    std::vector<leaf> listed;
    listed.reserve(leaf_count());
    for (std::size_t i = 0; i < fields().size(); ++i)
      detail::append_leaves(listed, detail::part_of(fields()[i]), fields()[i].name, i);
    return listed;
  });
}

leaf schema::leaf_at(std::size_t index) const {
  const std::size_t offset = detail::locate_leaf(*this, index).first;
  const detail::leaf_position at = detail::position_of(*this, index);
  const field& member = fields()[at.field];
  std::string name = detail::element_name(member.name, member, at.element);
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested) return {std::move(name), std::get<leaf_type>(member.element), offset, at.field};
  leaf inner = nested->leaf_at(at.inner_leaf);
  return {name + '.' + inner.name, std::move(inner.type), offset, at.field};
}

}  // namespace interlane
