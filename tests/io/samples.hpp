#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"

namespace interlane::test {

inline constexpr std::string_view mesh_text =
    "ply\nformat ascii 1.0\ncomment a test\n"
    "element vertex 3\nproperty float x\nproperty uchar red\n"
    "element face 2\nproperty list ushort int corners\nproperty short kind\n"
    "element marker 4\nend_header\n"
    "0.5 1\n1.5 2\n2.5 3\n3 0 1 2 -7\n1 2 9\n";

template <class T>
std::vector<T> leaf_values(const dynamic_view& records, std::string_view leaf) {
  dynamic_vector host(records.schema(), "aos", records.size());
  convert(records, host);
  std::vector<T> values(records.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&values[i], host.view().address(leaf, i), sizeof(T));
  }
  return values;
}

}  // namespace interlane::test
