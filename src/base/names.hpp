#pragma once

// Lists of named things, and how a message shows them.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace interlane::detail {

/// The index of the item with this name, or the number of items.
template <class Named>
std::size_t index_of(const std::vector<Named>& items, std::string_view name) {
  const auto named = [&](const Named& item) { return item.name == name; };
  return static_cast<std::size_t>(std::find_if(items.begin(), items.end(), named) - items.begin());
}

template <class Range>
std::vector<std::string> names_of(const Range& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The first few names, each as `spell` writes it, and the number of the others.
std::string list_some(const std::vector<std::string>& names,
                      std::string (*spell)(std::string_view));

/// The first few names, quoted for a message.
std::string list_names(const std::vector<std::string>& names);

/// Like `1 record` and `2 records`.
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace interlane::detail
