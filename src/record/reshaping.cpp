#include "record/reshaping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/scanner.hpp"

namespace interlane::detail {
namespace {

using extent_list = std::vector<std::size_t>;

std::size_t product_of(const extent_list& extents) {
  return std::reduce(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
}

extent_list fitted_shape(const std::vector<std::ptrdiff_t>& shape, std::size_t elements,
                         const std::string& name) {
  extent_list extents(shape.begin(), shape.end());
  std::size_t left = elements;
  for (const std::ptrdiff_t extent : shape) {
    if (extent > 0) left = left % extent == 0 ? left / extent : 0;
  }
  const auto open = std::ranges::find(shape, -1);
  if (open == shape.end() ? left != 1 : left == 0) {
    fail("field {} has {} in each record, which do not make the shape ({})", excerpt(name),
         count_of(elements, "value"), fmt::join(shape, ","));
  }
  if (open != shape.end()) extents[open - shape.begin()] = left;
  return extents;
}

}  // namespace

reshaping::reshaping(extent_list source, const field_change& change, const std::string& name)
    : extents_(std::move(source)) {
  if (extents_.empty() && change.shape.empty() && change.axes.empty()) return;
  const std::size_t elements = product_of(extents_);
  // The stored array has the extents `before`, and `axes` makes `after` of them.
  extent_list before = change.shape.empty() ? extents_ : fitted_shape(change.shape, elements, name);
  extent_list axes = change.axes;
  if (axes.empty()) {
    axes.resize(before.size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  if (axes.size() != before.size()) {
    fail("axes=({}) does not fit field {}, which has the shape ({}); give a shape too",
         fmt::join(axes, ","), excerpt(name), fmt::join(before, ","));
  }
  for (std::size_t i = 0; change.undo && change.shape.empty() && i < axes.size(); ++i)
    before[axes[i]] = extents_[i];
  extent_list after;
  for (const std::size_t axis : axes) after.push_back(before[axis]);
  if (change.undo && extents_.size() > 1 && extents_ != after) {
    fail("field {} has the shape ({}), but the selection reads and writes ({})", excerpt(name),
         fmt::join(extents_, ","), fmt::join(after, ","));
  }
  if (!after.empty()) last_extent_ = after.back();

  const auto step_along = [](const extent_list& array, std::size_t axis) {
    return product_of({array.begin() + static_cast<std::ptrdiff_t>(axis) + 1, array.end()});
  };
  moves_elements_ = !std::ranges::is_sorted(axes);
  walk_.resize(axes.size());
  for (std::size_t i = 0; i < walk_.size(); ++i) {
    walk_[change.undo ? axes[i] : i] = {
        after[i], change.undo ? step_along(after, i) : step_along(before, axes[i])};
  }
  extents_ = !change.undo ? after : change.shape.empty() ? before : extent_list{elements};
}

std::size_t reshaping::source_of(std::span<const axis> axes, std::size_t element) {
  std::size_t source = 0;
  for (std::size_t i = axes.size(); i-- > 0; element /= axes[i].extent)
    source += element % axes[i].extent * axes[i].source_step;
  return source;
}

}  // namespace interlane::detail
