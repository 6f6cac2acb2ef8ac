#include "io/table_metadata.hpp"

#include <set>

#include "base/fail.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

const json_value* member_of(const json_value* object, std::string_view name) {
  const auto* members = object ? object->as<json_value::object>() : nullptr;
  if (members == nullptr) return nullptr;
  const auto found = members->find(name);
  return found == members->end() ? nullptr : found->second;
}

const std::string* text_of(const json_value* value) {
  return value ? value->as<std::string>() : nullptr;
}

npy_details details_in(const std::string* header, std::string_view key) {
  try {
    return header ? parse_npy_header(*header).details : npy_details{};
  } catch (const argument_error& fault) {
    fail("the metadata {} is damaged: {}", key, fault.what());
  }
}

}  // namespace

std::optional<std::pair<std::string, std::string>> split_table_key(std::string_view key) {
  constexpr std::string_view prefix = "interlane.table/";
  const std::size_t slash = key.find('/', prefix.size());
  if (!key.starts_with(prefix) || slash == std::string_view::npos) return std::nullopt;
  return std::pair(percent_decode(key.substr(prefix.size(), slash - prefix.size())),
                   std::string(key.substr(slash + 1)));
}

void narrow_metadata(contents& data) {
  std::set<std::string_view> tables;
  for (const table_info& table : data.tables) tables.insert(table.name);
  std::map<std::string, std::string> narrowed;
  for (auto& [key, value] : data.metadata) {
    const auto own = split_table_key(key);
    if (!own) {
      narrowed.emplace(key, std::move(value));
    } else if (tables.contains(own->first)) {
      narrowed[tables.size() == 1 ? own->second : key] = std::move(value);
    }
  }
  data.metadata = std::move(narrowed);
}

kept_types::kept_types(const contents& data) : alone_(data.tables.size() == 1) {
  if (const auto kept = data.metadata.find(npy_header_key); kept != data.metadata.end())
    only_record_ = &kept->second;
  if (const auto kept = data.metadata.find(npy_headers_key); kept != data.metadata.end()) {
    check_json_size(kept->second, npy_headers_key);
    // Python can put a name there that is not Unicode, which only its own parser takes.
    if (others_.emplace(kept->second).fault()) others_.reset();
  }
}

const json_value* kept_types::entry_of(const std::string& table) const {
  return others_ ? member_of(&others_->root(), table) : nullptr;
}

npy_details kept_types::of_record(const std::string& table) const {
  if (const std::string* header = text_of(member_of(entry_of(table), "record")))
    return details_in(header, npy_headers_key);
  // The table of a .npy file has no name.
  return details_in(alone_ || table.empty() ? only_record_ : nullptr, npy_header_key);
}

npy_details kept_types::of_list(const std::string& table, const std::string& list) const {
  return details_in(text_of(member_of(member_of(entry_of(table), "lists"), list)), npy_headers_key);
}

}  // namespace interlane::detail
