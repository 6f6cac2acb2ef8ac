#include "io/safetensors_tensors.hpp"

#include <fmt/core.h>

#include <utility>

#include "interlane/base/arithmetic.hpp"
#include "layout/rule.hpp"
#include "record/pieces.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

grouping grouping_of(const geometry& shape) {
  return parse_layout(shape.rule->text()).family.grouping;
}

/// The shape of one record's field: its extents, then the leaves of a nested record.
std::vector<std::size_t> axes_of(const field& member) {
  std::vector<std::size_t> axes = member.extents;
  if (std::holds_alternative<schema>(member.element)) axes.push_back(leaves_in_element(member));
  return axes;
}

/// `rows` rows of `row_bytes`, each of which is an array with these `axes` if that fills it.
tensor tensor_of_rows(std::string name, const group_summary& held, std::size_t rows,
                      std::size_t row_bytes, std::vector<std::size_t> axes) {
  std::size_t value_bytes = held.first_type->size;
  for (const std::size_t extent : axes) value_bytes *= extent;
  if (held.dtype.empty() || value_bytes != row_bytes)
    return make_tensor(std::move(name), "U8", {rows, row_bytes});
  axes.insert(axes.begin(), rows);
  return make_tensor(std::move(name), std::string(held.dtype), std::move(axes));
}

}  // namespace

void group_summary::add(const leaf_type& type, std::size_t count) {
  if (first_type == nullptr) *this = {&type, dtype_of_leaf(type)};
  if (dtype != dtype_of_leaf(type)) dtype = {};
  leaves += count;
}

void group_summary::add(const field& member, std::size_t count) {
  count *= member.element_count();
  const auto* nested = std::get_if<schema>(&member.element);
  if (!nested) return add(std::get<leaf_type>(member.element), count);
  for (const field& inner : nested->fields()) add(inner, count);
}

std::vector<group_summary> summarize_groups(const geometry& shape) {
  std::vector<group_summary> groups(shape.groups.size());
  const bool by_leaf = grouping_of(shape) == grouping::by_leaf;
  for (const field& member : shape.record.fields()) {
    if (!by_leaf) {
      groups[shape.runs_from(*member.offset)[0].place.group].add(member);
      continue;
    }
    for_each_leaf(member, *member.offset, [&](const leaf_type& type, std::size_t offset) {
      groups[shape.place_at(offset).group].add(type, 1);
    });
  }
  return groups;
}

std::vector<tensor> group_tensors(const geometry& shape, std::size_t count) {
  const grouping kind = grouping_of(shape);
  const std::vector<group_summary> groups = summarize_groups(shape);
  std::vector<tensor> tensors;
  tensors.reserve(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::string name;
    std::vector<std::size_t> axes;
    if (kind == grouping::by_leaf) {
      name = shape.record.leaves()[i].name;
    } else if (kind == grouping::by_field) {
      name = shape.record.fields()[i].name;
      axes = axes_of(shape.record.fields()[i]);
    } else {
      name = kind == grouping::listed ? fmt::format("group{}", i) : "records";
      axes = {groups[i].leaves};
      if (shape.width > 1) axes.push_back(shape.width);
    }
    tensors.push_back(tensor_of_rows(std::move(name), groups[i], divide_up(count, shape.width),
                                     static_cast<std::size_t>(shape.groups[i].tile_stride),
                                     std::move(axes)));
  }
  return tensors;
}

tensor values_tensor(const list_info& list) {
  const schema values = list.values_schema();
  const field& item = values.fields()[0];
  group_summary held;
  held.add(item);
  return tensor_of_rows(list.name + ".values", held, list.values, values.size(), axes_of(item));
}

std::string item_text(const list_info& list) {
  return list.item ? type_text(list.item->fields()[0]) : to_string(list.type);
}

}  // namespace interlane::detail
