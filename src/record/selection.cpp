// Resolves a selection against a table: first each name to the names that it stands for, then each
// entry to new fields and the pieces of the old record that fill them.

#include "record/selection.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "record/name_patterns.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

std::vector<std::string> names_at(const std::vector<std::string>& names,
                                  const std::vector<std::size_t>& indices) {
  std::vector<std::string> taken;
  taken.reserve(indices.size());
  for (const std::size_t i : indices) taken.push_back(names[i]);
  return taken;
}

/// The fields and lists of a table, by name.
class table_names {
 public:
  table_names(const std::optional<schema>& record, const selection_options& table)
      : record_(record), lists_(table.lists), row_labels_(table.row_labels) {}

  bool is_list(std::string_view name) const {
    return !lists_.empty() && !(record_ && record_->find_field(name)) && index().find(name);
  }

  part part_named(const std::string& name) const { return *record_->find(name); }

  /// The names that a source stands for: itself, or all that fit it.
  std::vector<std::string> expand(const std::string& source, bool for_array = false) const {
    if ((record_ && record_->find(source)) || index().find(source)) return {source};
    std::vector<std::string> found = names_at(names_, index().fitting(source));
    if (for_array && !row_labels_.empty()) {
      std::vector<std::string> values = found;
      std::erase_if(values,
                    [&](const auto& name) { return std::ranges::count(row_labels_, name); });
      if (!values.empty()) return names_at(values, name_index(values).fitting(source));
    }
    if (found.empty()) found = fitting_inside(source);
    if (found.empty()) refuse_unknown_field(source, names_, record_);
    return found;
  }

 private:
  /// Made on first use, so that taking one field of thousands does not sort all their names.
  const name_index& index() const {
    if (index_) return *index_;
    if (record_) names_ = names_of(record_->fields());
    names_.insert(names_.end(), lists_.begin(), lists_.end());
    return index_.emplace(names_);
  }

  /// For a star in place of a member or an index, as in `pos.*` and `m[*]`.
  std::vector<std::string> fitting_inside(const std::string& pattern) const {
    const std::size_t star = pattern.find('*');
    const std::size_t cut = pattern.find_last_of(".[", star);
    if (!record_ || star == std::string::npos || cut == std::string::npos) return {};
    const auto owner = record_->find(pattern.substr(0, cut));
    if (!owner) return {};
    std::vector<std::string> inside;
    if (const auto* nested = std::get_if<schema>(&owner->element); nested && pattern[cut] == '.') {
      for (const field& member : nested->fields())
        inside.push_back(owner->name + '.' + member.name);
    }
    const auto indexed = [&](std::size_t i) { return fmt::format("{}[{}]", owner->name, i); };
    for (std::size_t i = 0; pattern[cut] == '[' && record_->find(indexed(i)); ++i) {
      if (i == max_fields) fail("{} stands for more than {} fields", excerpt(pattern), max_fields);
      inside.push_back(indexed(i));
    }
    return names_at(inside, name_index(inside).fitting(pattern));
  }

  const std::optional<schema>& record_;
  const std::vector<std::string>& lists_;
  const std::vector<std::string>& row_labels_;
  mutable std::vector<std::string> names_;  ///< Filled by index().
  mutable std::optional<name_index> index_;
};

/// The array that holds all these parts: `[3]` twice gives `[2][3]`, but `[3]` and `[2]` give
/// `[5]`.
field stacked(const std::vector<part>& parts) {
  const part& first = parts.front();
  field array{{}, first.element, first.extents};
  bool same_shape = true;
  std::size_t elements = 0;
  for (const part& next : parts) {
    if (next.element != first.element) {
      fail("fields {} and {} cannot share an array: they are {} and {}, and values are never cast",
           excerpt(first.name), excerpt(next.name), type_text({{}, first.element}),
           type_text({{}, next.element}));
    }
    same_shape &= next.extents == first.extents;
    elements += next.element_count();
  }
  array.extents.insert(array.extents.begin(), parts.size());
  if (!same_shape) array.extents = {elements};
  return array;
}

std::string numbered(std::string_view pattern, std::size_t number) {
  std::string name;
  for (const char next : pattern) name += next == '*' ? std::to_string(number) : std::string{next};
  return name;
}

/// Collects the new fields, each with the parts whose elements fill it in turn.
class field_collector {
 public:
  explicit field_collector(const table_names& table) : table_(table) {}

  void add(const selection_entry& entry) {
    std::vector<std::string> sources;
    for (const std::string& source : entry.sources) {
      for (std::string& name : table_.expand(source, !entry.names.empty()))
        sources.push_back(std::move(name));
      check_count(sources.size());
    }
    const bool is_one = !entry.stacks && sources == entry.sources;
    if (entry.names.empty()) {
      for (const std::string& name : sources) keep(name, name);
    } else if (entry.splits || (entry.names[0].find('*') != std::string::npos &&
                                !(is_one && table_.is_list(sources[0])))) {
      split(entry, parts_named(sources));
    } else if (is_one) {
      keep(sources[0], entry.names[0]);
    } else {
      std::vector<part> parts = parts_named(sources);
      field array = stacked(parts);
      add_field(entry.names[0], std::move(array), std::move(parts));
    }
  }

  std::vector<field> fields;
  std::vector<std::vector<part>> fillers;
  field_map lists;

 private:
  static void check_count(std::size_t count) {
    if (count > max_fields) fail("a selection takes and makes at most {} fields", max_fields);
  }

  std::vector<part> parts_named(const std::vector<std::string>& names) const {
    std::vector<part> parts;
    for (const std::string& name : names) {
      if (table_.is_list(name))
        fail("field {} is a list, and can be neither stacked nor split", excerpt(name));
      parts.push_back(table_.part_named(name));
    }
    return parts;
  }

  void claim(const std::string& name) {
    if (name.empty()) fail("a field's name cannot be empty");
    if (!taken_.insert(name).second) fail("the selection gives the name {} twice", excerpt(name));
  }

  void add_field(const std::string& name, field made, std::vector<part> parts) {
    claim(name);
    fields.push_back({name, std::move(made.element), std::move(made.extents)});
    fillers.push_back(std::move(parts));
    check_count(fields.size());
  }

  void keep(const std::string& source, const std::string& name) {
    if (table_.is_list(source)) {
      claim(name);
      lists.push_back({source, name});
    } else {
      const part whole = table_.part_named(source);
      add_field(name, {{}, whole.element, whole.extents}, {whole});
    }
  }

  void split(const selection_entry& entry, const std::vector<part>& parts) {
    const std::size_t count = stacked(parts).element_count();
    if (entry.splits && entry.names.size() != count) {
      fail("the selection gives {} to {}, which has {} in each record",
           count_of(entry.names.size(), "name"), list_names(entry.sources), count);
    }
    check_count(count);
    std::size_t number = 0;
    for (const part& array : parts) {
      for (std::size_t i = 0; i < array.element_count(); ++i, ++number) {
        const field element{array.name, array.element, {}, element_offset(array, i)};
        add_field(entry.splits ? entry.names[number] : numbered(entry.names[0], number), element,
                  {part{element}});
      }
    }
  }

  const table_names& table_;
  std::set<std::string, std::less<>> taken_;
};

}  // namespace

selected selected_access::resolve(const selection& chosen, const std::optional<schema>& record,
                                  const selection_options& table, bool padded) {
  selected result(std::nullopt, {}, nullptr);
  if (chosen.empty()) {
    for (const std::string& name : table.lists) result.lists_.push_back({name, name});
    if (!record) return result;
    result.record_ = record;
    result.origins_ = names_of(record->fields());
    result.bytes_ =
        std::make_shared<selected_bytes>(selected_bytes{*record, {{0, 0, record->size()}}});
    return result;
  }
  const table_names names(record, table);
  field_collector made(names);
  for (const selection_entry& entry : chosen.entries()) made.add(entry);
  result.lists_ = std::move(made.lists);
  if (made.fields.empty()) return result;

  result.record_ = padded ? schema(std::move(made.fields)) : schema::dense(std::move(made.fields));
  std::vector<piece> pieces;
  for (std::size_t i = 0; i < made.fillers.size(); ++i) {
    std::size_t offset = *result.record_->fields()[i].offset;
    result.origins_.push_back(made.fillers[i][0].name);
    for (const part& filler : made.fillers[i]) {
      append_elements(pieces, filler, offset);
      offset += filler.size();
    }
  }
  result.bytes_ = std::make_shared<selected_bytes>(selected_bytes{*record, std::move(pieces)});
  return result;
}

}  // namespace detail

selected selection::resolve(const std::optional<schema>& record,
                            const selection_options& table) const {
  return detail::selected_access::resolve(*this, record, table, false);
}

std::vector<std::string> selection::needs(const std::vector<std::string>& names,
                                          const std::vector<std::string>& row_labels) const {
  if (empty()) return names;
  const detail::name_index index(names);
  const auto is_label = [&](std::size_t i) { return std::ranges::count(row_labels, names[i]) > 0; };
  std::set<std::size_t> used;
  for (const selection_entry& entry : entries_) {
    for (const std::string& source : entry.sources) {
      if (const auto exact = index.find(source)) {
        used.insert(*exact);
        continue;
      }
      std::vector<std::size_t> found = index.owners(source);
      std::vector<std::size_t> fitting = index.fitting(source);
      if (!entry.names.empty() && !std::ranges::all_of(fitting, is_label))
        std::erase_if(fitting, is_label);
      found.insert(found.end(), fitting.begin(), fitting.end());
      if (found.empty()) detail::refuse_unknown_field(source, names, std::nullopt);
      used.insert(found.begin(), found.end());
    }
  }
  return detail::names_at(names, {used.begin(), used.end()});
}

std::vector<std::size_t> selection::leaves(const schema& record) const {
  const std::span<const leaf> all = record.leaves();
  const std::optional<schema> whole = record;
  const selection_options no_lists;
  const detail::table_names names(whole, no_lists);
  std::vector<std::size_t> by_offset(all.size());
  std::iota(by_offset.begin(), by_offset.end(), 0);
  const auto offset_of = [&](std::size_t i) { return all[i].offset; };
  if (!std::ranges::is_sorted(all, {}, &leaf::offset)) std::ranges::sort(by_offset, {}, offset_of);

  std::vector<bool> taken(all.size(), empty());
  for (const selection_entry& entry : entries_) {
    // New names change nothing here, but must make sense.
    if (!entry.names.empty()) detail::field_collector(names).add(entry);
    for (const std::string& source : entry.sources) {
      for (const std::string& name : names.expand(source)) {
        std::vector<detail::piece> pieces;
        detail::append_elements(pieces, names.part_named(name), 0);
        for (const detail::piece& bytes : pieces) {
          auto next = std::ranges::lower_bound(by_offset, bytes.from, {}, offset_of);
          for (; next != by_offset.end() && offset_of(*next) < bytes.from + bytes.size; ++next)
            taken[*next] = true;
        }
      }
    }
  }
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (taken[i]) indices.push_back(i);
  }
  return indices;
}

}  // namespace interlane
