#pragma once

#include <cstddef>
#include <vector>

namespace interlane::detail {

/// Finds the batch that holds a record of a table.
class batch_index {
 public:
  void add_batch(std::size_t count) { starts_.push_back(starts_.back() + count); }

  std::size_t record_count() const { return starts_.back(); }
  std::size_t first_of(std::size_t batch) const { return starts_[batch]; }

  /// It has no branch on `record`, since random indices would mispredict each.
  std::size_t batch_of(std::size_t record) const {
    std::size_t batch = 0;
    for (std::size_t left = starts_.size() - 1; left > 1; left -= left / 2)
      batch += starts_[batch + left / 2] <= record ? left / 2 : 0;
    return batch;
  }

 private:
  std::vector<std::size_t> starts_ = {0};
};

}  // namespace interlane::detail
