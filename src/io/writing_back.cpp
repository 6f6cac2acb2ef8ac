// Decides which way round saving applies a selection, and in which types it stores what it undoes.

#include "io/writing_back.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/table_choice.hpp"
#include "record/value_change.hpp"

namespace interlane {
namespace detail {
namespace {

/// The names of the fields that an entry makes.
const std::vector<std::string>& results_of(const selection_entry& entry) {
  return entry.names.empty() ? entry.sources : entry.names;
}

bool computes(const field_change& change) {
  return !change.scale.empty() || !change.offset.empty() || change.bits;
}

bool may_change_type(const field_change& change) { return change.type || computes(change); }

/// Whether a second application would give other values than the first, as a cast would not.
bool changes_again(const field_change& change) { return computes(change) || !change.axes.empty(); }

/// The type of all the numbers in those of the sources that the record has, if they share one.
std::optional<scalar> shared_type(const std::vector<std::string>& sources,
                                  const std::optional<schema>& record) {
  std::set<scalar> types;
  for (const std::string& source : sources) {
    try {
      // As one array, since a record of many fields takes long to make.
      const selection stacked({{.sources = {source}, .names = {"all"}}}, {});
      for_each_declared_leaf(
          *stacked.resolve(record).record(),
          [&](const std::string&, const leaf_type& type) { types.insert(type.kind); });
    } catch (const unknown_field_error&) {
      continue;
    } catch (const argument_error&) {
      return std::nullopt;  // The fields that a star stands for are not alike.
    }
  }
  if (types.size() != 1 || types.contains(scalar::bytes)) return std::nullopt;
  return *types.begin();
}

bool keeps_names(const selection_entry& entry) {
  return entry.names.empty() || (entry.names == entry.sources && !entry.stacks && !entry.splits);
}

/// The names, with each pattern replaced by the table's fields and lists that fit it.
std::vector<std::string> expanded(const std::vector<std::string>& names,
                                  const table_outline& table) {
  std::vector<std::string> all;
  for (const std::string& name : names) {
    std::vector<std::string> fitting = {name};
    try {
      if (name.find('*') != std::string::npos) {
        const selected found = selection{name}.resolve(table.record, {.lists = table.lists});
        fitting = found.origins();
        for (const field_pair& list : found.lists()) fitting.push_back(list.from);
      }
    } catch (const unknown_field_error&) {  // NOLINT(bugprone-empty-catch): it stays a pattern.
    }
    all.insert(all.end(), fitting.begin(), fitting.end());
  }
  return all;
}

/// An entry that keeps its fields' names, as one for each field. How they were spelled is then
/// gone.
std::vector<selection_entry> field_by_field(const selection_entry& entry,
                                            const table_outline& table) {
  if (!keeps_names(entry)) return {entry};
  std::vector<selection_entry> each;
  for (std::string& name : expanded(entry.sources, table))
    each.push_back({.sources = {std::move(name)}, .change = entry.change});
  return each;
}

/// The entries that read a table, as its metadata has them.
std::vector<selection_entry> noted_entries(const table_outline& table) {
  const auto text = table.metadata.find(selection_key);
  if (text == table.metadata.end()) return {};
  std::vector<selection_entry> noted;
  try {
    const selection read = text->second;
    for (const selection_entry& entry : read.entries())
      std::ranges::move(field_by_field(entry, table), std::back_inserter(noted));
  } catch (const argument_error& fault) {
    fail("the metadata {} is damaged: {}", selection_key, fault.what());
  }
  return noted;
}

/// Those of them that are still true once `fields` has been applied.
std::vector<selection_entry> lasting_entries(const selection& fields, const table_outline& table) {
  if (!fields.defaults().matrix.empty()) return {};
  std::vector<selection_entry> noted = noted_entries(table);
  if (noted.empty() || fields.entries().empty()) return noted;
  std::set<std::string> kept;
  for (const selection_entry& entry : fields.entries()) {
    if (!keeps_names(entry) || changes_again(entry.change) || entry.change.undo) continue;
    for (std::string& name : expanded(entry.sources, table)) kept.insert(std::move(name));
  }
  std::erase_if(noted, [&](const selection_entry& entry) {
    return !std::ranges::all_of(expanded(results_of(entry), table),
                                [&](const std::string& name) { return kept.contains(name); });
  });
  return noted;
}

class remembered_entries {
 public:
  explicit remembered_entries(const table_outline& table) {
    for (const selection_entry& entry : noted_entries(table))
      entries_.emplace(entry.sources, entry);
  }

  bool empty() const { return entries_.empty(); }

  /// The change that took these fields of the file, if it computed as this entry does.
  const field_change* find(const std::vector<std::string>& fields,
                           const selection_entry& like) const {
    for (auto [next, end] = entries_.equal_range(fields); next != end; ++next) {
      const field_change& read = next->second.change;
      if (read.scale == like.change.scale && read.offset == like.change.offset &&
          read.bits == like.change.bits && read.axes == like.change.axes &&
          (keeps_names(next->second) || !keeps_names(like)))
        return &read;
    }
    return nullptr;
  }

 private:
  std::multimap<std::vector<std::string>, selection_entry> entries_;
};

/// For tables that have both the sources and the results, as they do if no name changes: whether
/// an entry's type or the metadata shows that the entries have been applied.
bool has_been_applied(const table_finder& finder, std::span<const selection_entry> entries) {
  std::vector<std::string> noted;
  std::vector<std::string> others;
  for (const auto& [index, own] : entries_by_table(finder, entries)) {
    const table_outline& table = finder.tables()[index];
    const remembered_entries remembered(table);
    for (const selection_entry& entry : own) {
      const field_change& change = entry.change;
      if (change.undo) continue;
      const std::optional<scalar> type =
          change.stored ? shared_type(entry.sources, table.record) : std::nullopt;
      if (type && type != change.stored && type == change.type.value_or(*type)) return true;
      if (!changes_again(change)) continue;
      for (const selection_entry& each : field_by_field(entry, table))
        (remembered.find(each.sources, each) ? noted : others).push_back(each.sources[0]);
    }
  }
  if (!noted.empty() && !others.empty()) {
    fail(
        "the data was loaded with this change of {}, but not with that of {}, so the selection "
        "would have to go both ways; give its inverse for the first",
        list_names(noted), list_names(others));
  }
  return !noted.empty();
}

bool is_for_writing_back(const table_finder& finder, std::span<const selection_entry> entries) {
  const auto has_all = [&](const std::vector<std::string>& names) {
    return std::ranges::none_of(names, [&](const auto& name) { return finder.find(name).empty(); });
  };
  std::size_t with_sources = 0;
  std::size_t with_results = 0;
  bool may_tell = false;
  for (const selection_entry& entry : entries) {
    with_sources += has_all(entry.sources) ? 1 : 0;
    with_results += has_all(results_of(entry)) ? 1 : 0;
    may_tell |= entry.change.stored || changes_again(entry.change);
  }
  // Where neither way has all that it needs, the error should name what the nearer one lacks.
  if (with_sources != with_results) return with_results > with_sources;
  return with_sources == entries.size() && may_tell && has_been_applied(finder, entries);
}

/// `p=vertex.x` read `x`, so its inverse is `x=vertex.p`.
selection_entry with_table_on_results(selection_entry entry, const table_finder& finder,
                                      std::string_view name_for_unnamed) {
  const std::vector<table_outline>& tables = finder.tables();
  const std::string first = entry.sources[0];
  const table_finder::holders named = finder.named_in(first);
  const bool is_unnamed = tables.size() == 1 && tables[0].name.empty() && !name_for_unnamed.empty();
  if (entry.names.empty() || (named.empty() && !is_unnamed)) return entry;
  const std::string start =
      (named.empty() ? std::string(name_for_unnamed) : tables[named.begin()->first].name) + '.';
  for (std::string& source : entry.sources) {
    if (source.starts_with(start)) source.erase(0, start.size());
  }
  if (!named.empty()) {
    for (std::string& name : entry.names) name.insert(0, start);
  }
  return entry;
}

std::vector<selection_entry> reversed(std::span<const selection_entry> entries,
                                      const table_finder& finder, file_format format) {
  std::vector<selection_entry> own;
  own.reserve(entries.size());
  for (const selection_entry& entry : entries)
    own.push_back(with_table_on_results(entry, finder, traits_of(format).name_for_unnamed_table));
  const selection inverse = selection(std::move(own)).inverse();
  return {inverse.entries().begin(), inverse.entries().end()};
}

bool lacks_stored_type(const selection_entry& entry) {
  return entry.change.undo && !entry.change.stored && may_change_type(entry.change);
}

/// Throws argument_error if an entry that lacks its stored type must not do without.
void check_guess(const selection_entry& entry, const selection_defaults& defaults,
                 file_format format) {
  const auto refuse = [&](const std::string& cause) {
    fail("{}; name the type to write {} in, with stored=", cause, list_names(results_of(entry)));
  };
  if (!traits_of(format).holds.schema)
    refuse("raw bytes must have the types that their reader expects");
  // The type for all floats was more likely meant for the results than for unscaled integers.
  if (computes(entry.change) && !entry.change.bits && defaults.type && is_float(*defaults.type) &&
      defaults.type != scalar::f64)
    refuse(fmt::format("{} may not hold the unscaled values", traits_of(*defaults.type).name));
}

/// Tables may have been read from different types, so each gets entries of its own. Entries that
/// `were_reversed` also undo the default type that they read with, unless this call names another.
std::vector<selection_entry> with_stored_types(const std::vector<selection_entry>& entries,
                                               bool were_reversed,
                                               const selection_defaults& defaults,
                                               const table_finder& finder, file_format format) {
  std::vector<selection_entry> typed;
  for (auto& [index, own] : entries_by_table(finder, entries)) {
    const table_outline& table = finder.tables()[index];
    const remembered_entries remembered(table);
    if (!remembered.empty()) {
      for (const selection_entry& entry : std::exchange(own, {}))
        std::ranges::move(field_by_field(entry, table), std::back_inserter(own));
    }
    for (selection_entry& entry : own) {
      const field_change* read = remembered.find(results_of(entry), entry);
      const bool undoes_default =
          were_reversed && read && read->type && read->type == defaults.type.value_or(*read->type);
      if (read && !entry.change.stored && (lacks_stored_type(entry) || undoes_default)) {
        entry.change.stored = read->stored;
        entry.change.undo = true;
      }
      if (lacks_stored_type(entry)) check_guess(entry, defaults, format);
      if (finder.tables().size() > 1) {
        for (std::string& source : entry.sources) source.insert(0, table.name + '.');
      }
      typed.push_back(std::move(entry));
    }
  }
  return typed;
}

/// Adds the entry if it changes values, with the type that it finds.
void note_entry(std::vector<selection_entry>& noted, const selection_entry& entry,
                std::optional<scalar> for_all, const table_outline& table) {
  const bool has_own = entry.change.type || changes_again(entry.change);
  if (entry.change.undo || !(has_own || for_all)) return;
  const std::optional<scalar> stored = shared_type(entry.sources, table.record);
  if (!stored) {
    if (const auto each = field_by_field(entry, table); each.size() > 1) {
      for (const selection_entry& one : each) note_entry(noted, one, for_all, table);
      return;
    }
  }
  const bool takes_default = !entry.change.type && for_all && stored &&
                             (is_float(*for_all) ? is_float(*stored) : is_integer(*stored));
  if (!has_own && !takes_default) return;
  field_change& change = noted.emplace_back(entry).change;
  change.stored = stored;
  if (takes_default) change.type = for_all;
}

}  // namespace

std::optional<std::string> text_to_remember(const selection& fields, const table_outline& table,
                                            bool is_loading) {
  std::vector<selection_entry> noted = lasting_entries(fields, table);
  if (is_loading && fields.defaults().matrix.empty()) {
    for (const selection_entry& entry : fields.entries())
      note_entry(noted, entry, fields.defaults().type, table);
  }
  if (noted.empty()) return std::nullopt;
  return selection(std::move(noted)).text();
}

saving_selection choose_direction(const selection& fields, std::vector<table_outline> tables,
                                  file_format format) {
  selection_defaults defaults = fields.defaults();
  std::vector<selection_entry> entries(fields.entries().begin(), fields.entries().end());
  const bool is_matrix = !defaults.matrix.empty();
  // Under this name it is written as a plain array, which is how NumPy holds a matrix.
  if (is_matrix && format == file_format::npy) defaults.matrix = plain_field;
  if (is_matrix || entries.empty()) return {selection(std::move(entries), defaults), false};

  const table_finder finder(std::move(tables));
  const bool is_reversed = is_for_writing_back(finder, entries);
  if (is_reversed) entries = reversed(entries, finder, format);
  if (is_reversed || std::ranges::any_of(entries, lacks_stored_type))
    entries = with_stored_types(entries, is_reversed, defaults, finder, format);
  return {selection(std::move(entries), defaults), is_reversed};
}

}  // namespace detail

selection selection_to_save(const selection& fields, const std::vector<table_outline>& tables,
                            file_format format) {
  return detail::choose_direction(fields, tables, format).fields;
}

std::map<std::string, std::string> metadata_after(const selection& fields,
                                                  const table_outline& table) {
  std::map<std::string, std::string> kept = table.metadata;
  kept.erase(detail::selection_key);
  if (auto text = detail::text_to_remember(fields, table, false))
    kept[detail::selection_key] = *std::move(text);
  return kept;
}

}  // namespace interlane
