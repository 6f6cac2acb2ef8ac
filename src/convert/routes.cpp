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

/// The leaf of this name, or all the leaves of the record or array of this name.
std::vector<std::size_t> leaves_under(const schema& record, const std::string& name,
                                      std::string_view side) {
  if (const auto exact = record.find_leaf(name)) return {*exact};
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < record.leaves().size(); ++i) {
    const std::string& full = record.leaves()[i].name;
    if (full.starts_with(name) && (full[name.size()] == '.' || full[name.size()] == '[')) {
      found.push_back(i);
    }
  }
  if (found.empty()) {
    fail("the map names {}, but the {} has no such field; it has {}", quote(name), side,
         list_fields(record));
  }
  return found;
}

/// The sources of `targets`: by their names inside the pair if they all have one, else in order.
std::vector<std::size_t> match_pair(const schema& from, const schema& to, const field_pair& pair,
                                    const std::vector<std::size_t>& targets) {
  std::vector<std::size_t> by_name;
  for (const std::size_t target : targets) {
    const std::string inner = to.leaves()[target].name.substr(pair.to.size());
    if (const auto source = from.find_leaf(pair.from + inner)) by_name.push_back(*source);
  }
  if (by_name.size() == targets.size()) return by_name;
  std::vector<std::size_t> in_order = leaves_under(from, pair.from, "source");
  if (in_order.size() != targets.size()) {
    fail("the map sends {}, which has {} leaves, to {}, which has {}", quote(pair.from),
         in_order.size(), quote(pair.to), targets.size());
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
    const std::vector<std::size_t> targets = leaves_under(to, pair.to, "destination");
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
