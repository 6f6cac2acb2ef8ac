#include "advise/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/interruption.hpp"
#include "layout/rule.hpp"

namespace interlane::detail {
namespace {

/// Indices of top-level fields, in order.
using field_set = std::vector<std::size_t>;
/// Of the fields that some kernel uses. The others make the layout's last group.
using partition = std::vector<field_set>;

/// With more fields than this, the search moves only sets that the same kernels use.
constexpr std::size_t most_moved_alone = 16;
/// In leaves placed and requests followed: a few tenths of a second.
constexpr std::size_t most_effort = 30'000;
/// A smaller gain is not worth a longer type.
constexpr double least_gain = 0.005;

field_set fields_used_by(const schema& record, const kernel_use& kernel) {
  std::vector<bool> used(record.fields().size());
  for (const std::size_t leaf : kernel.read) used[record.leaves()[leaf].field] = true;
  for (const std::size_t leaf : kernel.written) used[record.leaves()[leaf].field] = true;
  field_set fields;
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (used[i]) fields.push_back(i);
  }
  return fields;
}

partition sets_by_use(const schema& record, std::span<const kernel_use> kernels) {
  std::vector<std::vector<std::size_t>> users(record.fields().size());
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    for (const std::size_t field : fields_used_by(record, kernels[k])) users[field].push_back(k);
  }
  std::map<std::vector<std::size_t>, std::size_t> set_of;
  partition sets;
  for (std::size_t field = 0; field < users.size(); ++field) {
    if (users[field].empty()) continue;
    const auto [at, is_new] = set_of.emplace(users[field], sets.size());
    if (is_new) sets.emplace_back();
    sets[at->second].push_back(field);
  }
  return sets;
}

layout layout_of_groups(const schema& record, const partition& groups, std::size_t width) {
  if (groups[0].size() == record.fields().size()) return "aosoa:" + std::to_string(width);
  // Groups are listed by their first fields.
  std::map<std::size_t, const field_set*> in_order;
  for (const field_set& group : groups) in_order[group[0]] = &group;
  layout_rule rule = rule_of_groups({{}}, width);
  rule.groups.clear();
  for (const auto& [first, group] : in_order) {
    auto& names = rule.groups.emplace_back();
    for (const std::size_t field : *group) names.push_back(record.fields()[field].name);
  }
  return print_layout(rule);
}

partition without(partition groups, const field_set& taken) {
  for (field_set& group : groups) {
    std::erase_if(group, [&](auto f) { return std::binary_search(taken.begin(), taken.end(), f); });
  }
  std::erase_if(groups, [](const field_set& group) { return group.empty(); });
  return groups;
}

/// With these fields in a group of their own.
partition gathered(const partition& groups, const field_set& fields) {
  partition changed = without(groups, fields);
  changed.push_back(fields);
  return changed;
}

/// With each of these fields alone.
partition spread(const partition& groups, const field_set& fields) {
  partition changed = without(groups, fields);
  for (const std::size_t field : fields) changed.push_back({field});
  return changed;
}

class group_search {
 public:
  group_search(const schema& record, std::size_t count, std::span<const kernel_use> kernels,
               const gpu_constants& gpu, std::size_t width)
      : record_(record), count_(count), kernels_(kernels), gpu_(gpu), width_(width) {}

  partition best() {
    const partition sets = sets_by_use(record_, kernels_);
    units_ = sets;
    partition apart;
    for (const field_set& set : sets) apart = spread(apart, set);
    if (apart.size() <= most_moved_alone) units_.insert(units_.end(), apart.begin(), apart.end());

    std::vector<partition> starts = {apart};
    for (const kernel_use& kernel : kernels_) {
      if (kernel.order == access_order::linear) continue;
      units_.push_back(fields_used_by(record_, kernel));
      starts.push_back(gathered(apart, units_.back()));
    }
    rated winner{sets, time_of(sets)};
    for (const partition& start : starts) {
      if (effort_ < most_effort) winner.keep_if_better(start, time_of(start));
    }
    for (const partition& start : starts) {
      const rated reached = descend(start);
      winner.keep_if_better(reached.groups, reached.time);
    }
    return descend(winner.groups).groups;
  }

 private:
  struct rated {
    partition groups;
    double time;

    void keep_if_better(const partition& other, double other_time) {
      if (other_time < time * (1 - least_gain)) *this = {other, other_time};
    }
  };

  /// Makes the best single move for as long as one helps.
  rated descend(const partition& start) {
    rated best{start, time_of(start)};
    const auto attempt = [&](const partition& groups) {
      if (effort_ < most_effort) best.keep_if_better(groups, time_of(groups));
    };
    for (double before = INFINITY; best.time < before && effort_ < most_effort;) {
      before = best.time;
      const partition now = best.groups;
      partition movable = units_;
      movable.insert(movable.end(), now.begin(), now.end());
      for (const field_set& unit : movable) {
        if (effort_ >= most_effort) break;
        attempt(spread(now, unit));
        attempt(gathered(now, unit));
        for (std::size_t i = 0; i < now.size() && effort_ < most_effort; ++i) {
          field_set both;
          std::set_union(unit.begin(), unit.end(), now[i].begin(), now[i].end(),
                         std::back_inserter(both));
          attempt(gathered(now, both));
          effort_ += now.size() / 64;  // Each move copies every group, however few it leaves.
        }
      }
    }
    return best;
  }

  double time_of(const partition& groups) {
    poll_interruption();
    std::vector<traffic> sums(kernels_.size());
    for (const field_set& group : groups) {
      const std::vector<traffic>& own = traffic_in(group);
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += own[k];
    }
    effort_ += 1 + groups.size() * sums.size() / 64;
    double time = 0;
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k].threads = 1 / static_cast<double>(kernels_[k].stride);
      time += kernels_[k].weight * predict(gpu_, sums[k], kernels_[k].order, count_).microseconds;
    }
    return time;
  }

  /// Of each kernel.
  const std::vector<traffic>& traffic_in(const field_set& group) {
    std::vector<traffic>& known = known_[group];
    if (!known.empty()) return known;
    // The group is the same as a record of just its fields, in one group.
    std::vector<field> fields;
    std::vector<std::size_t> leaves;
    for (const std::size_t index : group) {
      fields.push_back(record_.fields()[index]);
      fields.back().offset.reset();
      const auto all = record_.leaves();
      auto next = std::ranges::lower_bound(all, index, {}, &leaf::field);
      for (; next != all.end() && next->field == index; ++next)
        leaves.push_back(next - all.begin());
    }
    const shared_geometry shape =
        arrange(schema(std::move(fields), {.packed = true}), "aosoa:" + std::to_string(width_));
    const auto within = [&](const std::vector<std::size_t>& used) {
      std::vector<std::size_t> own;
      for (std::size_t i = 0; i < leaves.size(); ++i) {
        if (std::binary_search(used.begin(), used.end(), leaves[i])) own.push_back(i);
      }
      effort_ += count_pieces(*shape, own);
      return own;
    };
    effort_ += leaves.size();
    for (const kernel_use& kernel : kernels_) {
      known.push_back(traffic_of(*shape, {within(kernel.read), within(kernel.written), kernel.order,
                                          1, kernel.visits, kernel.stride}));
    }
    return known;
  }

  const schema& record_;
  std::size_t count_;
  std::span<const kernel_use> kernels_;
  const gpu_constants& gpu_;
  std::size_t width_;
  partition units_;  ///< What a move takes from one group to another. They may overlap.
  std::map<field_set, std::vector<traffic>> known_;
  std::size_t effort_ = 0;
};

}  // namespace

bool differ_only_in_name(const geometry& a, const geometry& b) {
  if (a.width != b.width || a.groups.size() != b.groups.size()) return false;
  std::vector<std::optional<std::size_t>> partner(a.groups.size());
  for (std::size_t leaf = 0; leaf < a.record.leaves().size(); ++leaf) {
    const auto [group, offset] = a.place_of_leaf(leaf);
    const leaf_place other = b.place_of_leaf(leaf);
    if (!partner[group]) partner[group] = other.group;
    if (other != leaf_place{*partner[group], offset} ||
        a.groups[group].tile_stride != b.groups[*partner[group]].tile_stride ||
        piece_bytes(a, leaf) != piece_bytes(b, leaf)) {
      return false;
    }
  }
  return true;
}

bool are_all_linear(std::span<const kernel_use> kernels) {
  return std::ranges::all_of(
      kernels, [](const kernel_use& each) { return each.order == access_order::linear; });
}

layout group_by_use(const schema& record, std::span<const kernel_use> kernels) {
  return layout_of_groups(record, sets_by_use(record, kernels), 1);
}

layout search_groups(const schema& record, std::size_t count, std::span<const kernel_use> kernels,
                     const gpu_constants& gpu, std::size_t width) {
  return layout_of_groups(record, group_search(record, count, kernels, gpu, width).best(), width);
}

}  // namespace interlane::detail
