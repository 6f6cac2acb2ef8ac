#include "io/table_choice.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "io/hints.hpp"
#include "io/table_metadata.hpp"

namespace interlane::detail {
namespace {

/// The untyped names come first.
std::vector<std::string> top_level_names(const table_outline& table) {
  std::vector<std::string> names = table.untyped;
  if (table.record) {
    for (const field& member : table.record->fields()) names.push_back(member.name);
  }
  names.insert(names.end(), table.lists.begin(), table.lists.end());
  return names;
}

using sources_by_table = std::map<std::size_t, std::vector<std::string>>;

/// An entry without `missing` gives each table the sources that it has.
sources_by_table present_sources(const table_finder& finder, const selection_entry& entry) {
  sources_by_table sources;
  for (const std::string& source : entry.sources) {
    table_finder::holders found = finder.find(source);
    if (found.empty()) finder.refuse(source);
    for (auto& [table, name] : found) sources[table].push_back(std::move(name));
  }
  // Half of `xyz=(x,y,z)` would be another field under the same name.
  if (!entry.names.empty()) {
    std::erase_if(sources,
                  [&](const auto& held) { return held.second.size() < entry.sources.size(); });
  }
  if (sources.empty()) {
    fail("no table has all of {}, which are to make {}", list_names(entry.sources),
         list_names(entry.names));
  }
  return sources;
}

/// An entry with `missing` gives all its sources to each table that has one, or that one names.
sources_by_table optional_sources(const table_finder& finder, const selection_entry& entry) {
  sources_by_table sources;
  for (std::size_t i = 0; i < entry.sources.size(); ++i) {
    table_finder::holders found = finder.find(entry.sources[i]);
    if (found.empty()) found = finder.named_in(entry.sources[i]);
    for (auto& [table, name] : found)
      sources.try_emplace(table, entry.sources).first->second[i] = std::move(name);
  }
  return sources;
}

/// The table for an entry whose sources are all absent: of those that the other entries choose, or
/// else of all, `vertex` or the only one.
std::size_t table_for_absent(const table_finder& finder, const std::vector<sources_by_table>& dealt,
                             const selection_entry& entry) {
  const std::vector<table_outline>& tables = finder.tables();
  std::map<std::string_view, std::size_t> candidates;
  for (const sources_by_table& sources : dealt) {
    for (const auto& [table, names] : sources) candidates.emplace(tables[table].name, table);
  }
  if (candidates.empty()) {
    for (std::size_t t = 0; t < tables.size(); ++t) candidates.emplace(tables[t].name, t);
  }
  if (candidates.empty()) finder.refuse(entry.sources[0]);
  if (candidates.contains("vertex")) return candidates.at("vertex");
  if (candidates.size() == 1) return candidates.begin()->second;
  fail("no table has {}; say which one is to get it, as in {}", excerpt(entry.sources[0]),
       excerpt(fmt::format("{}.{}", candidates.begin()->first, entry.sources[0])));
}

std::size_t only_table_among(const contents& data, const std::vector<std::size_t>& indices) {
  if (indices.empty()) fail("there is no table");
  std::vector<std::string> filled;
  std::size_t only = indices[0];
  for (const std::size_t t : indices) {
    if (data.tables[t].empty()) continue;
    filled.push_back(data.tables[t].name);
    only = t;
  }
  if (filled.size() > 1) {
    fail_with(fmt::format("choose one of its tables, {}, with ", list_names(filled)) +
              hint(file_option::table));
  }
  return only;
}

std::vector<std::size_t> table_indices(const contents& data) {
  std::vector<std::size_t> indices(data.tables.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

table_finder::table_finder(std::vector<table_outline> tables) : tables_(std::move(tables)) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t t = 0; t < tables_.size(); ++t) {
    tables_by_name_.emplace(tables_[t].name, t);
    indices_.emplace_back(own_names_.emplace_back(top_level_names(tables_[t])));
    for (const std::string& name : own_names_.back()) {
      const auto [place, is_new] = places.emplace(name, names_.size());
      if (is_new) names_.push_back(name);
      owners_.resize(names_.size());
      owners_[place->second].push_back(t);
    }
  }
  index_.emplace(names_);
}

table_finder::holders table_finder::find(const std::string& name) const {
  std::vector<std::size_t> related = index_->fitting(name);
  for (const std::size_t owner : index_->owners(name)) related.push_back(owner);
  if (const auto exact = index_->find(name)) related.push_back(*exact);
  holders found;
  for (const std::size_t i : related) {
    for (const std::size_t t : owners_[i]) {
      if (!found.contains(t) && has(t, name)) found.emplace(t, name);
    }
  }
  for (const auto& [t, rest] : named_in(name)) {
    if (has(t, rest)) found.emplace(t, rest);
  }
  return found;
}

table_finder::holders table_finder::named_in(const std::string& name) const {
  holders found;
  for (std::size_t dot = 0; (dot = name.find('.', dot)) != std::string::npos; ++dot) {
    const auto table = tables_by_name_.find(std::string_view(name).substr(0, dot));
    if (table != tables_by_name_.end()) found.emplace(table->second, name.substr(dot + 1));
  }
  return found;
}

void table_finder::refuse(const std::string& name) const {
  refuse_unknown_field(name, names_, tables_.size() == 1 ? tables_[0].record : std::nullopt);
}

bool table_finder::has(std::size_t table, const std::string& name) const {
  const name_index& index = indices_[table];
  const table_outline& held = tables_[table];
  if (index.find(name) || (held.record && held.record->find(name)) || !index.fitting(name).empty())
    return true;
  return std::ranges::any_of(index.owners(name), [&](std::size_t owner) {
    return owner < held.untyped.size() || name.find('*') != std::string::npos;
  });
}

std::vector<table_outline> outlines_of(const contents& data) {
  std::vector<table_outline> outlines;
  outlines.reserve(data.tables.size());
  for (const table_info& table : data.tables) {
    outlines.push_back({.name = table.name,
                        .record = table.record,
                        .lists = names_of(table.lists),
                        .metadata = one_key_of_table(data.metadata, table.name, selection_key)});
  }
  return outlines;
}

dealt_entries entries_by_table(const table_finder& finder,
                               std::span<const selection_entry> entries) {
  std::vector<sources_by_table> sources;
  sources.reserve(entries.size());
  for (const selection_entry& entry : entries) {
    sources.push_back(entry.change.missing ? optional_sources(finder, entry)
                                           : present_sources(finder, entry));
  }
  std::optional<std::size_t> for_absent;
  dealt_entries dealt;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const selection_entry& entry = entries[i];
    if (sources[i].empty()) {
      if (!for_absent) for_absent = table_for_absent(finder, sources, entry);
      dealt[*for_absent].push_back(entry);
    }
    for (auto& [table, names] : sources[i])
      dealt[table].emplace_back(entry).sources = std::move(names);
  }
  return dealt;
}

dealt_entries entries_by_table(const contents& data, const selection& fields) {
  if (!fields.entries().empty())
    return entries_by_table(table_finder(outlines_of(data)), fields.entries());
  if (!fields.defaults().matrix.empty()) return {{only_table_in(data), {}}};
  dealt_entries dealt;
  for (const std::size_t t : table_indices(data)) dealt.try_emplace(t);
  return dealt;
}

std::size_t only_table_in(const contents& data) {
  return only_table_among(data, table_indices(data));
}

std::size_t main_table_in(const contents& data, const selection& fields) {
  std::vector<std::size_t> indices = table_indices(data);
  if (!fields.entries().empty() && indices.size() > 1) {
    indices.clear();
    for (const auto& dealt : entries_by_table(data, fields)) indices.push_back(dealt.first);
  }
  const auto vertex = std::ranges::find(indices, index_of(data.tables, "vertex"));
  return vertex != indices.end() ? *vertex : only_table_among(data, indices);
}

}  // namespace interlane::detail
