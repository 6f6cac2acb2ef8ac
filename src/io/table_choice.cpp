#include "io/table_choice.hpp"

#include <algorithm>
#include <deque>

#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "record/name_patterns.hpp"

namespace interlane::detail {
namespace {

std::vector<std::string> top_level_names(const table_info& table) {
  std::vector<std::string> names;
  if (table.record) names = names_of(table.record->fields());
  for (const list_info& list : table.lists) names.push_back(list.name);
  return names;
}

/// Finds the tables that have a name, without trying each table.
class table_finder {
 public:
  /// A name as each table that has it calls it, by the table's index.
  using holders = std::map<std::size_t, std::string>;

  explicit table_finder(const std::vector<table_info>& tables) : tables_(tables) {
    std::map<std::string_view, std::size_t> places;
    for (std::size_t t = 0; t < tables.size(); ++t) {
      tables_by_name_.emplace(tables[t].name, t);
      indices_.emplace_back(own_names_.emplace_back(top_level_names(tables[t])));
      for (const std::string& name : own_names_.back()) {
        const auto [place, is_new] = places.emplace(name, names_.size());
        if (is_new) names_.push_back(name);
        owners_.resize(names_.size());
        owners_[place->second].push_back(t);
      }
    }
    index_.emplace(names_);
  }

  holders find(const std::string& name) const {
    std::vector<std::size_t> related = index_->fitting(name);
    for (const std::size_t owner : index_->owners(name)) related.push_back(owner);
    if (const auto exact = index_->find(name)) related.push_back(*exact);
    holders found;
    for (const std::size_t i : related) {
      for (const std::size_t t : owners_[i]) {
        if (!found.contains(t) && has(t, name)) found.emplace(t, name);
      }
    }
    for (std::size_t dot = 0; (dot = name.find('.', dot)) != std::string::npos; ++dot) {
      const auto table = tables_by_name_.find(std::string_view(name).substr(0, dot));
      if (table != tables_by_name_.end() && has(table->second, name.substr(dot + 1)))
        found.emplace(table->second, name.substr(dot + 1));
    }
    if (found.empty())
      refuse_unknown_field(name, names_, tables_.size() == 1 ? tables_[0].record : std::nullopt);
    return found;
  }

 private:
  bool has(std::size_t t, const std::string& name) const {
    const name_index& index = indices_[t];
    return index.find(name) || (tables_[t].record && tables_[t].record->find(name)) ||
           !index.fitting(name).empty() ||
           (name.find('*') != std::string::npos && !index.owners(name).empty());
  }

  const std::vector<table_info>& tables_;
  std::map<std::string_view, std::size_t> tables_by_name_;
  std::deque<std::vector<std::string>> own_names_;  ///< Of each table.
  std::vector<name_index> indices_;                 ///< Likewise.
  std::vector<std::string> names_;                  ///< Of all tables, each once.
  std::vector<std::vector<std::size_t>> owners_;    ///< The tables that have each of those.
  std::optional<name_index> index_;
};

}  // namespace

std::map<std::size_t, std::vector<selection_entry>> entries_by_table(const contents& data,
                                                                     const selection& fields) {
  const table_finder finder(data.tables);
  std::map<std::size_t, std::vector<selection_entry>> dealt;
  for (const selection_entry& entry : fields.entries()) {
    std::map<std::size_t, std::vector<std::string>> sources;
    for (const std::string& source : entry.sources) {
      for (auto& [table, name] : finder.find(source)) sources[table].push_back(std::move(name));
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
    for (auto& [table, names] : sources)
      dealt[table].push_back({std::move(names), entry.names, entry.stacks, entry.splits});
  }
  return dealt;
}

}  // namespace interlane::detail
