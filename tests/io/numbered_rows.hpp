#pragma once

// Rows whose values follow from their numbers, so that any range of them can be checked. Every
// format that holds lists holds these.

#include <gmock/gmock.h>

#include <cstdint>
#include <vector>

#include "interlane/ragged/table.hpp"
#include "samples.hpp"

namespace interlane::test {

/// Row `i` has the label `i`, and `i % 4` indices from `i` up.
struct numbered_rows {
  numbered_rows(std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i) {
      labels.push_back(static_cast<double>(i));
      for (std::size_t j = 0; j < i % 4; ++j) indices.push_back(static_cast<std::uint32_t>(i + j));
      offsets.push_back(static_cast<std::int64_t>(indices.size()));
    }
  }

  dynamic_view records() const { return {"label:f64", "aos", labels.data(), labels.size()}; }
  csr_view view() const { return {records(), {{"indices", offsets, indices}}}; }

  void expect_in(const table& rows) const {
    EXPECT_EQ(leaf_values<double>(*rows.records, "label"), labels);
    EXPECT_EQ(leaf_values<std::int64_t>(rows.lists.at(0).offsets, "offset"), offsets);
    EXPECT_EQ(leaf_values<std::uint32_t>(rows.lists.at(0).values, "value"), indices);
  }

  std::vector<double> labels;
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::uint32_t> indices;
};

}  // namespace interlane::test
