#pragma once

#include <fmt/core.h>

#include "io/text.hpp"

namespace interlane::detail {

/// A JSON array with a line for each item, which `print` turns into JSON.
template <class Items, class Print>
std::string json_list(const Items& items, const Print& print) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.push_back(print(item));
  return items.empty() ? "[]" : "[\n" + join(texts, ",\n") + ']';
}

}  // namespace interlane::detail
