#include "convert/routes.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t unmatched = SIZE_MAX;

/// The leaves that a name in a map stands for.
std::vector<std::size_t> mapped_leaves(const schema& record, const std::string& name,
                                       const char* side) {
  if (const auto exact = record.find_leaf(name)) return {*exact};
  std::vector<std::size_t> found = leaves_inside(record, name);
  if (found.empty()) {
    fail("the map names {}, but the {} has no such field; it has {}", quote(name), side,
         list_fields(record));
  }
  return found;
}

/// The sources of `targets`: by their names inside the pair, or in order if no name agrees.
std::vector<std::size_t> match_pair(const schema& from, const schema& to, const field_pair& pair,
                                    const std::vector<std::size_t>& targets) {
  std::vector<std::size_t> by_name;
  std::string_view nameless;
  for (const std::size_t target : targets) {
    const std::string& name = to.leaves()[target].name;
    const auto source = from.find_leaf(pair.from + name.substr(pair.to.size()));
    source ? by_name.push_back(*source) : static_cast<void>(nameless = name);
  }
  if (by_name.size() == targets.size()) return by_name;
  std::vector<std::size_t> in_order = mapped_leaves(from, pair.from, "source");
  if (in_order.size() != targets.size()) {
    fail("the map sends {}, which has {} leaves, to {}, which has {}", quote(pair.from),
         in_order.size(), quote(pair.to), targets.size());
  }
  if (!by_name.empty()) {
    fail("the map sends {} to {}, whose leaves have the same names but for {}; map them one by one",
         quote(pair.from), quote(pair.to), quote(nameless));
  }
  return in_order;
}

bool are_neighbours(const leaf_place& first, std::size_t size, const leaf_place& second) {
  return first.group == second.group && first.offset + size == second.offset;
}

}  // namespace

std::vector<std::size_t> match_leaves(const schema& from, const schema& to, const field_map& map) {
  std::vector<std::size_t> sources(to.leaves().size(), unmatched);
  for (const field_pair& pair : map) {
    const std::vector<std::size_t> targets = mapped_leaves(to, pair.to, "destination");
    const std::vector<std::size_t> found = match_pair(from, to, pair, targets);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (sources[targets[i]] != unmatched) {
        fail("the map fills {} twice", quote(to.leaves()[targets[i]].name));
      }
      sources[targets[i]] = found[i];
    }
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const leaf& target = to.leaves()[i];
    if (sources[i] == unmatched) sources[i] = from.find_leaf(target.name).value_or(unmatched);
    if (sources[i] == unmatched) {
      fail(
          "the destination's field {} is missing from the source, which has {}; map another field "
          "to it, or leave it out of the destination",
          quote(target.name), list_fields(from));
    }
    const leaf& source = from.leaves()[sources[i]];
    if (source.type.kind != target.type.kind || source.type.size != target.type.size) {
      fail(
          "field {} is {} in the source, but {} is {} in the destination; a conversion moves bits "
          "and never changes a type",
          quote(source.name), to_string(source.type), quote(target.name), to_string(target.type));
    }
  }
  return sources;
}

routing find_routes(shared_geometry from, shared_geometry to, std::vector<std::size_t> sources) {
  std::vector<route> each_leaf;
  each_leaf.reserve(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    each_leaf.push_back(
        {from->leaves[sources[i]], to->leaves[i], to->record.leaves()[i].type.size});
  }
  std::sort(each_leaf.begin(), each_leaf.end(),
            [](const route& a, const route& b) { return a.to < b.to; });

  const bool untiled = from->width == 1 && to->width == 1;
  routing result{std::move(from), std::move(to), std::move(sources), {}};
  for (const route& next : each_leaf) {
    result.record_bytes += next.size;
    route* last = result.routes.empty() ? nullptr : &result.routes.back();
    if (untiled && last && are_neighbours(last->from, last->size, next.from) &&
        are_neighbours(last->to, last->size, next.to)) {
      last->size += next.size;
    } else {
      result.routes.push_back(next);
    }
  }
  return result;
}

routing find_routes(shared_geometry from, shared_geometry to) {
  std::vector<std::size_t> same(to->leaves.size());
  std::iota(same.begin(), same.end(), 0);
  return find_routes(std::move(from), std::move(to), std::move(same));
}

}  // namespace interlane::detail
