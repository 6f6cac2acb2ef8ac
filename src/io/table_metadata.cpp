#include "io/table_metadata.hpp"

#include <algorithm>
#include <set>

#include "io/npy_header.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr std::string_view table_key_prefix = "interlane.table/";

}  // namespace

std::string table_key(std::string_view table, std::string_view key) {
  std::string joined(table_key_prefix);
  for (const char c : percent_encode(table)) joined += c == '/' ? "%2F" : std::string(1, c);
  return joined.append("/").append(key);
}

std::optional<std::pair<std::string, std::string>> split_table_key(std::string_view key) {
  const std::size_t start = table_key_prefix.size();
  const std::size_t slash = key.find('/', start);
  if (!key.starts_with(table_key_prefix) || slash == std::string_view::npos) return std::nullopt;
  return std::pair(percent_decode(key.substr(start, slash - start)),
                   std::string(key.substr(slash + 1)));
}

std::map<std::string, metadata_map> own_metadata(const metadata_map& joined) {
  std::map<std::string, metadata_map> by_table;
  for (const auto& [key, value] : joined) {
    if (const auto own = split_table_key(key)) by_table[own->first][own->second] = value;
  }
  return by_table;
}

metadata_map metadata_of_table(const metadata_map& joined, std::string_view table) {
  metadata_map held;
  for (const auto& [key, value] : joined) {
    const auto own = split_table_key(key);
    if (!own) {
      held.emplace(key, value);
    } else if (own->first == table) {
      held[own->second] = value;
    }
  }
  return held;
}

metadata_map one_key_of_table(const metadata_map& joined, std::string_view table,
                              const std::string& key) {
  auto kept = joined.find(table_key(table, key));
  if (kept == joined.end()) kept = joined.find(key);
  return kept == joined.end() ? metadata_map() : metadata_map{{key, kept->second}};
}

metadata_map join_metadata(std::span<const table_metadata> tables) {
  std::map<std::string_view, std::vector<const table_metadata*>> holders;
  for (const table_metadata& table : tables) {
    for (const auto& [key, value] : table.metadata) holders[key].push_back(&table);
  }
  metadata_map joined;
  for (const auto& [name, held_by] : holders) {
    const std::string key(name);
    const std::string& first = held_by[0]->metadata.at(key);
    const auto agrees = [&](const table_metadata* table) {
      return table->metadata.at(key) == first;
    };
    // The writer of a PLY takes from a header only what fits, so tables may share any.
    const bool is_shared = key == ply_header_key || (held_by.size() == tables.size() &&
                                                     std::ranges::all_of(held_by, agrees));
    if (is_shared) joined[key] = first;
    for (const table_metadata* table : held_by) {
      if (!is_shared || !agrees(table))
        joined[table_key(table->name, key)] = table->metadata.at(key);
    }
  }
  return joined;
}

void erase_key(metadata_map& joined, std::string_view key) {
  std::erase_if(joined, [&](const auto& entry) {
    const auto own = split_table_key(entry.first);
    return (own ? own->second : entry.first) == key;
  });
}

void outdate_metadata(metadata_map& joined, const selection& fields) {
  const std::string& matrix = fields.defaults().matrix;
  if (!fields.entries().empty() || !matrix.empty()) erase_key(joined, selection_key);
  if (matrix.empty()) return;
  erase_key(joined, numpy_key);
  if (matrix == plain_field) numpy_form{.record = "value:u8", .plain = true}.keep_in(joined);
}

void narrow_metadata(contents& data) {
  std::set<std::string_view> tables;
  for (const table_info& table : data.tables) tables.insert(table.name);
  metadata_map narrowed;
  for (auto& [key, value] : data.metadata) {
    const auto own = split_table_key(key);
    if (std::ranges::count(version_1_type_keys, own ? own->second : key) > 0) continue;
    if (!own) {
      narrowed.emplace(key, std::move(value));
    } else if (tables.contains(own->first)) {
      narrowed[tables.size() == 1 ? own->second : key] = std::move(value);
    }
  }
  data.metadata = std::move(narrowed);
}

}  // namespace interlane::detail
