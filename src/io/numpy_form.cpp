// docs/safetensors.md specifies the JSON in which the metadata keeps a form.

#include "interlane/io/numpy_form.hpp"

#include <fmt/core.h>

#include <set>

#include "io/contents.hpp"
#include "io/json.hpp"
#include "io/npy_header.hpp"
#include "io/text.hpp"

namespace interlane {

numpy_form numpy_form::of(const schema& record,
                          const std::map<std::string, std::string>& metadata) {
  using namespace detail;
  numpy_form form{record};
  const auto text = metadata.find(numpy_key);
  if (text == metadata.end()) return form;
  const std::string subject = fmt::format("the metadata {}", numpy_key);
  const json_document parsed = parse_json(text->second, subject);
  const json_members kept(parsed.root(), subject);

  const field& first = record.fields()[0];
  form.plain = kept.is_true("plain") && first.name == plain_field && first.size() == record.size();
  form.dimensionless = kept.is_true("dimensionless");
  if (kept.has("big_endian")) {
    std::set<std::string> paths;
    for (const std::string& path : kept.strings("big_endian")) paths.insert(percent_decode(path));
    form.record = with_leaf_types(record, [&](const std::string& path, leaf_type& type) {
      if (paths.contains(path) || paths.contains(without_indices(path)))
        type.order = std::endian::big;
    });
  }
  if (!kept.has("titles")) return form;
  for (const auto& [encoded, encoded_title] : kept.object("titles").named_strings()) {
    const std::string path = percent_decode(encoded);
    const std::string title = percent_decode(encoded_title);
    // NumPy refuses a title that is the name of a field beside it, as it may be after renaming.
    const std::string parent = record.find_field(path) ? "" : path.substr(0, path.rfind('.') + 1);
    if (!record.find(parent + title)) form.titles.emplace(path, title);
  }
  return form;
}

void numpy_form::keep_in(std::map<std::string, std::string>& metadata) const {
  using namespace detail;
  std::vector<std::string> members;
  if (plain) members.emplace_back(R"("plain":true)");
  if (dimensionless) members.emplace_back(R"("dimensionless":true)");
  if (!record.is_native()) {
    std::vector<std::string> paths;
    for_each_declared_leaf(record, [&](const std::string& path, const leaf_type& type) {
      if (type.order == std::endian::big) paths.push_back(json_bytes(path));
    });
    members.push_back(fmt::format(R"("big_endian":[{}])", join(paths, ",")));
  }
  if (!titles.empty()) {
    std::vector<std::string> pairs;
    pairs.reserve(titles.size());
    for (const auto& [path, title] : titles)
      pairs.push_back(json_bytes(path) + ':' + json_bytes(title));
    members.push_back(R"("titles":{)" + join(pairs, ",") + '}');
  }
  metadata.erase(numpy_key);
  if (!members.empty()) metadata[numpy_key] = '{' + join(members, ",") + '}';
}

}  // namespace interlane
