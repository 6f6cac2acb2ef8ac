#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "algorithm/operands.hpp"

namespace interlane::detail {

/// Packs records as rows, in the order of the ranks that they go to. Those that go to `home`, if
/// there is one, stay where they are.
class departure {
 public:
  /// Checks the ranks and obtains the memory, but changes no record.
  departure(const dynamic_view& all, const char* counted, const dynamic_view& ranks,
            std::size_t rank_count, std::optional<std::size_t> home, const processor& on);

  /// Where each rank's rows start, and then their count.
  const std::vector<std::size_t>& offsets() const { return offsets_; }
  /// With a home, they are ready only after finish().
  const held_records& rows() const { return *rows_; }

  /// Closes up the records that stay. They may have moved to another block meanwhile.
  void finish(const dynamic_view& all) const;

 private:
  void pack_by_sorting(const dynamic_view& all, const key_range& range);

  const processor& on_;
  held_numbers ranks_;
  std::optional<std::size_t> home_;
  std::vector<std::size_t> offsets_;
  std::optional<held_records> rows_;
  std::optional<held_records> wave_;   ///< For finish(), which must not run out of memory.
  std::optional<index_list> staying_;  ///< Nothing if finish() packs and closes up in one sweep.
};

}  // namespace interlane::detail
