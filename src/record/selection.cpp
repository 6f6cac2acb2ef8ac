// Resolves a selection against a table: first each name to the names that it stands for, then each
// entry to new fields and the pieces of the old record that fill them.

#include "record/selection.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "record/field_maker.hpp"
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
      : record_(record), lists_(table.lists), row_labels_(table.row_labels) {
    for (const field_pair& pair : table.null_masks) masks_.insert(pair.to);
  }

  /// The top-level fields, then the lists.
  const std::vector<std::string>& all() const {
    index();
    return names_;
  }

  bool is_list(std::string_view name) const {
    return !lists_.empty() && !(record_ && record_->find_field(name)) && index().find(name);
  }

  part part_named(const std::string& name) const {
    const std::optional<part> found = find(name);
    return found ? *found : absent_part(name);
  }

  /// The names that a source stands for: itself, or all that fit it.
  std::vector<std::string> expand(const std::string& source, bool for_array = false,
                                  bool may_be_absent = false) const {
    if (find(source) || index().find(source)) return {source};
    std::vector<std::string> found = names_at(names_, index().fitting(source));
    if (for_array && !row_labels_.empty()) {
      std::vector<std::string> values = found;
      std::erase_if(values,
                    [&](const auto& name) { return std::ranges::count(row_labels_, name); });
      if (!values.empty()) return names_at(values, name_index(values).fitting(source));
    }
    if (found.empty()) found = fitting_inside(source);
    if (found.empty() && may_be_absent) return {source};
    if (found.empty()) refuse_unknown_field(source, names_, record_);
    return found;
  }

 private:
  std::optional<part> find(const std::string& name) const {
    return record_ && !masks_.contains(name) ? record_->find(name) : std::nullopt;
  }

  /// Made on first use, so that taking one field of thousands does not sort all their names.
  const name_index& index() const {
    if (index_) return *index_;
    if (record_) names_ = names_of(record_->fields());
    std::erase_if(names_, [&](const std::string& name) { return masks_.contains(name); });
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
  std::set<std::string_view> masks_;
  mutable std::vector<std::string> names_;  ///< Filled by index().
  mutable std::optional<name_index> index_;
};

/// With a star, `missing` stands in only if a shape says for how many values.
bool may_be_absent(const selection_entry& entry, const std::string& source) {
  const field_change& change = entry.change;
  return change.missing && !change.undo &&
         (source.find('*') == std::string::npos ||
          (!entry.names.empty() && entry.sources.size() == 1 && !change.shape.empty() &&
           std::ranges::count(change.shape, -1) == 0));
}

std::string numbered(std::string_view pattern, std::size_t number) {
  std::string name;
  for (const char next : pattern) name += next == '*' ? std::to_string(number) : std::string{next};
  return name;
}

/// Collects the new fields, each with the pieces that fill it.
class field_collector {
 public:
  field_collector(const table_names& table, const field_maker& maker, const selection& chosen)
      : table_(table), maker_(maker), chosen_(chosen) {
    for (const selection_entry& entry : chosen.entries()) {
      if (!puts_bits(entry.change)) continue;
      unsigned& end = ends_of_bits_[results_of(entry)];
      end = std::max(end, entry.change.bits->first + entry.change.bits->count);
    }
  }

  void add(const selection_entry& entry) {
    std::vector<std::string> sources;
    for (const std::string& source : entry.sources) {
      for (std::string& name :
           table_.expand(source, !entry.names.empty(), may_be_absent(entry, source)))
        sources.push_back(std::move(name));
      check_count(sources.size());
    }
    field_change change = entry.change;
    if (puts_bits(change) && !change.stored)
      change.stored = unsigned_scalar((ends_of_bits_[results_of(entry)] + 7) / 8);
    const bool is_one = !entry.stacks && sources == entry.sources;
    if (entry.names.empty()) {
      for (const std::string& name : sources) keep(name, name, change);
    } else if (entry.splits || (entry.names[0].find('*') != std::string::npos &&
                                !(is_one && table_.is_list(sources[0])))) {
      split(entry, parts_named(sources), change);
    } else if (is_one) {
      keep(sources[0], entry.names[0], change);
    } else {
      add_field(entry.names[0], sources[0], maker_.make(parts_named(sources), true, change));
    }
  }

  void keep(const std::string& source, const std::string& name, const field_change& change) {
    if (!table_.is_list(source))
      return add_field(name, source, maker_.make({table_.part_named(source)}, false, change));
    if (change != field_change() || !chosen_.defaults().matrix.empty()) {
      fail<unsupported_type_error>("field {} is a list, whose values cannot {}", excerpt(source),
                                   change != field_change() ? "be changed" : "be in a matrix");
    }
    claim(name);
    lists.push_back({source, name});
  }

  std::vector<field> fields;
  std::vector<std::string> origins;
  std::vector<std::vector<piece>> fillers;
  field_map lists;

 private:
  static void check_count(std::size_t count) {
    if (count > max_fields) fail("a selection takes and makes at most {} fields", max_fields);
  }

  static bool puts_bits(const field_change& change) { return change.bits && change.undo; }

  static const std::vector<std::string>& results_of(const selection_entry& entry) {
    return entry.names.empty() ? entry.sources : entry.names;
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

  void add_field(const std::string& name, const std::string& origin, made_field made) {
    if (made.pieces.back().change.puts_bits()) {
      const auto [earlier, is_first] = bit_fields_.emplace(name, fields.size());
      if (!is_first) return add_bits(earlier->second, made);
    }
    claim(name);
    fields.push_back({name, std::move(made.member.element), std::move(made.member.extents)});
    origins.push_back(origin);
    fillers.push_back(std::move(made.pieces));
    check_count(fields.size());
  }

  /// Entries that put bits under one name fill one field together.
  void add_bits(std::size_t index, const made_field& more) {
    std::vector<piece>& pieces = fillers[index];
    const std::uint64_t bits = more.pieces.back().change.stored_bit_mask();
    if (type_text(fields[index]) != type_text(more.member) ||
        std::ranges::any_of(pieces, [&](const piece& old) {
          return old.change.puts_bits() && (old.change.stored_bit_mask() & bits) != 0;
        })) {
      fail("the entries that put bits into field {} must give it one type, and different bits",
           excerpt(fields[index].name));
    }
    for (const piece& next : more.pieces) {
      if (next.change.puts_bits()) pieces.push_back(next);
    }
    std::ranges::stable_sort(pieces, {}, &piece::to);
  }

  void split(const selection_entry& entry, const std::vector<part>& parts,
             const field_change& change) {
    const made_field whole = maker_.make(parts, parts.size() > 1, change);
    const std::vector<std::size_t>& extents = whole.member.extents;
    std::size_t count = whole.member.element_count();
    field each{{}, whole.member.element};
    // Arrays that were stacked come apart again along the first axis.
    if (change.undo && entry.splits && extents.size() > 1 && extents[0] == entry.names.size() &&
        extents[0] != count) {
      count = extents[0];
      each.extents.assign(extents.begin() + 1, extents.end());
    }
    if (entry.splits && entry.names.size() != count) {
      fail("the selection gives {} to {}, which has {} in each record",
           count_of(entry.names.size(), "name"), list_names(entry.sources), count);
    }
    check_count(count);
    auto origin = parts.begin();
    for (std::size_t i = 0, in_origin = 0; i < count; ++i) {
      add_field(entry.splits ? entry.names[i] : numbered(entry.names[0], i), origin->name,
                {each, pieces_within(whole.pieces, i * each.size(), each.size())});
      // An absent part has as many elements as the shape asks for.
      in_origin += each.element_count();
      if (in_origin < origin->element_count() || std::next(origin) == parts.end()) continue;
      in_origin = 0;
      ++origin;
    }
  }

  const table_names& table_;
  const field_maker& maker_;
  const selection& chosen_;
  std::set<std::string, std::less<>> taken_;
  std::map<std::vector<std::string>, unsigned> ends_of_bits_;
  std::map<std::string, std::size_t> bit_fields_;  ///< Their indices, by name.
};

}  // namespace

selected selected_access::resolve(const selection& chosen, const std::optional<schema>& record,
                                  const selection_options& table, bool padded) {
  selected result(std::nullopt, {}, nullptr);
  if (chosen.empty() && table.null_masks.empty()) {
    for (const std::string& name : table.lists) result.lists_.push_back({name, name});
    if (!record) return result;
    result.record_ = record;
    result.origins_ = names_of(record->fields());
    result.bytes_ =
        std::make_shared<selected_bytes>(selected_bytes{*record, {{0, 0, record->size()}}});
    return result;
  }
  const table_names names(record, table);
  const selection_defaults& defaults = chosen.defaults();
  const field_maker maker(record, defaults, table.null_masks);
  field_collector made(names, maker, chosen);
  for (const selection_entry& entry : chosen.entries()) made.add(entry);
  if (chosen.entries().empty()) {
    for (const std::string& name : names.all()) made.keep(name, name, {});
  }
  result.lists_ = std::move(made.lists);
  if (made.fields.empty()) return result;
  if (!record) fail("`missing` needs at least one field of fixed size that is present");

  result.origins_ = std::move(made.origins);
  result.record_ = padded ? schema(std::move(made.fields)) : schema::dense(std::move(made.fields));
  std::vector<piece> pieces;
  for (std::size_t i = 0; i < made.fillers.size(); ++i) {
    for (piece next : made.fillers[i]) {
      next.to += *result.record_->fields()[i].offset;
      result.changes_values_ |= !next.change.is_none();
      append_piece(pieces, next);
    }
  }
  // Fields of one type have nothing between them, so they are an array as they lie.
  if (!defaults.matrix.empty()) {
    const leaf_type type = leaf_type::of(*defaults.type);
    const field values{defaults.matrix, type, {result.record_->size() / type.size}};
    result.record_ = schema(std::vector{values});
    result.origins_.resize(1);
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
  if (entries_.empty()) return names;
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
      if (found.empty() && !detail::may_be_absent(entry, source))
        detail::refuse_unknown_field(source, names, std::nullopt);
      used.insert(found.begin(), found.end());
    }
  }
  // A record of nothing but constants still needs a field to count its rows.
  if (used.empty() && !names.empty()) used.insert(0);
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

  std::vector<bool> taken(all.size(), entries_.empty());
  const detail::field_maker maker(whole, defaults_, {});
  for (const selection_entry& entry : entries_) {
    // New names change nothing here, but must make sense.
    if (!entry.names.empty()) detail::field_collector(names, maker, *this).add(entry);
    for (const std::string& source : entry.sources) {
      for (const std::string& name :
           names.expand(source, false, detail::may_be_absent(entry, source))) {
        std::vector<detail::piece> pieces;
        if (const part found = names.part_named(name); found.offset)
          detail::append_elements(pieces, found, 0);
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
