#include "convert/routes.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/rules.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t unmatched = SIZE_MAX;

/// Finds the leaves that a name in a map stands for.
class leaf_finder {
 public:
  leaf_finder(const schema& record, const char* side) : record_(record), side_(side) {}

  /// The leaf of this name, or all the leaves of the record or array of this name.
  std::vector<std::size_t> under(const std::string& name) {
    if (const auto exact = record_.find_leaf(name)) return {*exact};
    if (by_name_.empty()) {
      for (const leaf& value : record_.leaves()) by_name_.emplace(value.name, by_name_.size());
    }
    std::vector<std::size_t> found;
    for (const std::string& start : {name + '.', name + '['}) {
      for (auto at = by_name_.lower_bound(start);
           at != by_name_.end() && at->first.starts_with(start); ++at) {
        found.push_back(at->second);
      }
    }
    if (found.empty()) {
      fail("the map names {}, but the {} has no such field; it has {}", quote(name), side_,
           list_fields(record_));
    }
    std::sort(found.begin(), found.end());
    return found;
  }

 private:
  const schema& record_;
  const char* side_;
  std::map<std::string_view, std::size_t> by_name_;
};

/// The sources of `targets`: by their names inside the pair, or in order if no name agrees.
std::vector<std::size_t> match_pair(const schema& from, const schema& to, const field_pair& pair,
                                    const std::vector<std::size_t>& targets, leaf_finder& sources) {
  std::vector<std::size_t> by_name;
  std::string_view nameless;
  for (const std::size_t target : targets) {
    const std::string& name = to.leaves()[target].name;
    const auto source = from.find_leaf(pair.from + name.substr(pair.to.size()));
    source ? by_name.push_back(*source) : static_cast<void>(nameless = name);
  }
  if (by_name.size() == targets.size()) return by_name;
  std::vector<std::size_t> in_order = sources.under(pair.from);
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
  leaf_finder in_source(from, "source");
  leaf_finder in_target(to, "destination");
  for (const field_pair& pair : map) {
    const std::vector<std::size_t> targets = in_target.under(pair.to);
    const std::vector<std::size_t> found = match_pair(from, to, pair, targets, in_source);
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
