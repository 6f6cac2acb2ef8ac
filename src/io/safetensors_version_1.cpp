#include "io/safetensors_version_1.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "io/json.hpp"
#include "io/npy_header.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

constexpr const char* old_header_key = version_1_type_keys[0];
constexpr const char* old_headers_key = version_1_type_keys[1];
constexpr const char* old_meanings_key = version_1_type_keys[2];

/// Python wrote a byte that is not UTF-8 as half a surrogate pair, such as `\udcf6`, which is no
/// JSON. This gives a document whose strings are percent-encoded instead.
json_document parse_python_json(std::string_view text, const char* key) {
  std::string encoded;
  while (!text.empty()) {
    const bool is_pair =
        text.starts_with("\\ud") && text.size() > 3 && text[3] >= '8' && text[3] < 'c';
    const bool is_byte = text.starts_with("\\udc");
    const std::string_view next = text.substr(0, is_pair           ? 12
                                                 : is_byte         ? 4
                                                 : text[0] == '\\' ? 2
                                                                   : 1);
    encoded += is_byte ? "%" : next == "%" ? "%25" : next;
    text.remove_prefix(next.size());
  }
  return parse_json(encoded, fmt::format("the metadata {}", key));
}

std::map<std::string, std::string> decoded_strings(const json_members& members) {
  std::map<std::string, std::string> strings;
  for (const auto& [key, value] : members.named_strings())
    strings[percent_decode(key)] = percent_decode(value);
  return strings;
}

numpy_form parse_kept_header(const std::string& dictionary) {
  try {
    return parse_npy_header(dictionary).form;
  } catch (const argument_error& fault) {
    fail("the .npy header in the metadata is damaged: {}", fault.what());
  }
}

/// The entry for a path, or for the array that a field of this name was selected from.
template <class Value>
const Value* entry_for(const std::map<std::string, Value>& entries, const std::string& path) {
  auto found = entries.find(path);
  if (found == entries.end()) found = entries.find(without_indices(path));
  return found == entries.end() ? nullptr : &found->second;
}

/// The header may be of other fields, or place them otherwise. Only its types count, where they
/// fit.
schema with_types_of(const schema& header, const schema& record) {
  std::map<std::string, leaf_type> types;
  for_each_declared_leaf(
      header, [&](const std::string& path, const leaf_type& type) { types.emplace(path, type); });
  return with_leaf_types(record, [&](const std::string& path, leaf_type& type) {
    const leaf_type* kept = entry_for(types, path);
    if (kept == nullptr || kept->kind != type.kind || kept->size != type.size) return;
    const std::size_t alignment = type.alignment;
    type = *kept;
    type.alignment = alignment;
  });
}

}  // namespace

bool fits_version_1(const contents& data) {
  // A reader of version 1 counts every leaf against the limits.
  std::size_t leaves = 0;
  bool fits = true;
  const auto check = [&](const std::string& /*path*/, const leaf_type& type) {
    fits &= type.meaning == meaning::none && type.labels.empty();
  };
  for (const table_info& table : data.tables) {
    for (const list_info& list : table.lists) {
      check(list.name, list.type);
      fits &= !list.item;
    }
    leaves += table.lists.size();
    if (!table.record) continue;
    for_each_declared_leaf(*table.record, check);
    fits &= table.record->leaf_count() <= max_leaves;
    leaves += table.record->leaf_count();
  }
  return fits && leaves <= max_file_parts;
}

version_1_types::version_1_types(metadata_map& metadata, std::size_t tables)
    : metadata_(metadata), alone_(tables == 1) {
  if (auto kept = metadata.extract(old_header_key)) only_record_ = std::move(kept.mapped());
  if (const auto kept = metadata.extract(old_headers_key)) read_headers(kept.mapped());
  if (const auto kept = metadata.extract(old_meanings_key))
    read_meanings(kept.mapped(), shared_labels_);
  std::erase_if(metadata, [&](const auto& entry) {
    const auto own = split_table_key(entry.first);
    if (!own || own->second != old_meanings_key) return false;
    read_meanings(entry.second, own_labels_[own->first]);
    return true;
  });
}

void version_1_types::read_headers(const std::string& text) {
  const json_document parsed = parse_python_json(text, old_headers_key);
  const json_members tables(parsed.root(), fmt::format("the metadata {}", old_headers_key));
  for (const std::string& name : tables.keys()) {
    const json_members table = tables.object(name);
    headers& kept = headers_[percent_decode(name)];
    if (table.has("record")) kept.record = percent_decode(table.string("record"));
    if (table.has("lists")) kept.lists = decoded_strings(table.object("lists"));
  }
}

void version_1_types::read_meanings(const std::string& text, labels_by_path& labels) {
  const json_document parsed = parse_python_json(text, old_meanings_key);
  const json_members fields(parsed.root(), fmt::format("the metadata {}", old_meanings_key));
  for (const std::string& path : fields.keys())
    labels[percent_decode(path)] = decoded_strings(fields.object(path));
}

void version_1_types::move_into(table_info& table, const input_file& file) {
  const auto own = own_labels_.find(table.name);
  const labels_by_path& labels = own == own_labels_.end() ? shared_labels_ : own->second;
  const auto add_labels = [&](const std::string& path, leaf_type& type) {
    const auto* kept = entry_for(labels, path);
    for (const char* key : {label::unit, label::timezone, label::arrow}) {
      if (kept && kept->contains(key) && !kept->at(key).empty())
        type.labels.emplace(key, kept->at(key));
    }
  };
  headers& kept = headers_[table.name];
  // The table of a .npy file has no name.
  if (!kept.record && (alone_ || table.name.empty())) kept.record = only_record_;
  if (table.record && kept.record) {
    numpy_form form = parse_kept_header(*kept.record);
    form.record = with_types_of(form.record, *table.record);
    table.record = form.record.native();
    metadata_map made;
    form.keep_in(made);
    for (auto& [key, value] : made)
      metadata_[alone_ ? key : table_key(table.name, key)] = std::move(value);
  }
  if (table.record && !labels.empty()) table.record = with_leaf_types(*table.record, add_labels);

  for (list_info& list : table.lists) {
    const auto header = kept.lists.find(list.name);
    if (header == kept.lists.end()) continue;
    const numpy_form form = parse_kept_header(header->second);
    if (!form.titles.empty())
      file.note(fmt::format("the titles in the items of list {} are left out", excerpt(list.name)));
    schema values = list.values_schema();
    // An array or a struct was stored as plain bytes.
    if (list.type.kind == scalar::bytes && form.record.size() == list.type.size)
      values = form.plain ? form.record : schema(std::vector{field{plain_field, form.record}});
    values = with_leaf_types(values.native(), [&](const std::string& path, leaf_type& type) {
      add_labels(list.name + path.substr(std::string_view(plain_field).size()), type);
    });
    list = list_info::of(list.name, values);
  }
}

}  // namespace interlane::detail
