#pragma once

// The values of the library's enumerations, by their names.

#include <optional>
#include <string>
#include <vector>

#include "interlane/io/format.hpp"

namespace interlane::cli {

template <class Values>
std::vector<std::string> choice_names(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto value : values) names.push_back(to_string(value));
  return names;
}

template <class Values>
std::optional<typename Values::value_type> choice_named(const Values& values,
                                                        const std::string& name) {
  for (const auto value : values) {
    if (to_string(value) == name) return value;
  }
  return std::nullopt;
}

}  // namespace interlane::cli
