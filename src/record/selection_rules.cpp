// What a selection must satisfy whatever the record is, and its inverse.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "record/selection.hpp"

namespace interlane {
namespace detail {
namespace {

/// So that a number has one form, and equal selections have equal texts.
void normalise_missing(std::optional<missing_value>& value) {
  const auto* whole = value ? std::get_if<std::uint64_t>(&*value) : nullptr;
  if (whole && *whole <= INT64_MAX) value = static_cast<std::int64_t>(*whole);
}

void check_change(const field_change& change, const std::vector<std::string>& sources) {
  const auto require = [&](bool holds, const char* rule) {
    if (!holds) fail("in the change of {}, {}", list_names(sources), rule);
  };
  const auto is_finite = [](double value) { return std::isfinite(value); };
  require(change.type != scalar::bytes && change.stored != scalar::bytes,
          "a type must be one of numbers");
  require(
      std::ranges::all_of(change.scale, is_finite) && std::ranges::all_of(change.offset, is_finite),
      "scale and offset must be finite");
  require(!change.undo || std::ranges::count(change.scale, 0.0) == 0,
          "a scale of 0 cannot be undone");
  require(!change.bits || (change.bits->first < 64 && change.bits->count > 0 &&
                           change.bits->count <= 64 - change.bits->first),
          "bits must be a first bit and a count of at least 1, within 64 bits");
  const auto open = std::ranges::count(change.shape, -1);
  require(open <= 1 && std::ranges::count_if(change.shape, [](auto n) { return n < 1; }) == open,
          "the extents of a shape must be at least 1, but one may be -1");
  std::vector<std::size_t> axes = change.axes;
  std::ranges::sort(axes);
  require(axes.empty() ||
              (axes.back() == axes.size() - 1 && std::ranges::adjacent_find(axes) == axes.end()),
          "axes must name each axis once, from 0 on");
}

}  // namespace
}  // namespace detail

selection::selection(std::vector<selection_entry> entries, selection_defaults defaults)
    : entries_(std::move(entries)), defaults_(std::move(defaults)) {
  for (selection_entry& entry : entries_) {
    if (entry.sources.empty()) detail::fail("an entry of the selection names no field");
    entry.stacks |= entry.sources.size() > 1;
    entry.splits = !entry.names.empty() && (entry.splits || entry.names.size() > 1);
    detail::normalise_missing(entry.change.missing);
    detail::check_change(entry.change, entry.sources);
  }
  detail::normalise_missing(defaults_.missing);
  if (defaults_.type == scalar::bytes) detail::fail("a selection's type must be one of numbers");
  if (!defaults_.matrix.empty() && !defaults_.type) detail::fail("a matrix needs a type");
  if (defaults_.matrix.empty() && defaults_.type == scalar::boolean)
    detail::fail("a type for all fields is a float or an integer type; give bool to each field");
}

selection selection::inverse() const {
  if (!defaults_.matrix.empty())
    detail::fail("a matrix has no inverse, since it keeps neither the names nor the types");
  if (defaults_.codes) detail::fail("codes have no inverse without their vocabulary");
  std::vector<selection_entry> entries = entries_;
  if (entries.empty() && defaults_.type) entries.push_back({{"*"}});
  for (selection_entry& entry : entries) {
    field_change& change = entry.change;
    if (change.codes) {
      detail::fail("the codes of {} have no inverse without their vocabulary",
                   detail::list_names(entry.sources));
    }
    if (!entry.names.empty()) {
      std::swap(entry.names, entry.sources);
      std::swap(entry.stacks, entry.splits);
    }
    change.missing.reset();
    if (!change.type && !change.undo) change.type = defaults_.type;
    if (change != field_change()) change.undo = !change.undo;
  }
  return selection(std::move(entries), {.overflow = defaults_.overflow});
}

}  // namespace interlane
