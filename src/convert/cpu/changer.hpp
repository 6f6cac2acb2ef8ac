#pragma once

// Converts on the CPU along routes that change values. A block of records at a time passes through
// columns in the cache, so a change sees only plain arrays, whatever the two layouts are:
//
//   source --reader--> column --change--> column --writer--> destination
//
// The reader and the writer are ordinary engines. A route skips either where that side is a column
// already. A large destination is streamed as streaming.hpp describes, with all three steps sharing
// the prefetches and the writes.

#include <cstddef>
#include <optional>
#include <vector>

#include "convert/cpu/engine.hpp"

namespace interlane::detail::cpu {

/// Each call returns false if a value does not fit. It may then have written any of `to`.
class changer {
 public:
  explicit changer(routing routes);

  /// If it fails for lack of memory, it has written nothing.
  bool run(const records& from, const records& to, std::size_t count, unsigned thread_limit) const;
  bool run_serial(const records& from, const records& to, std::size_t count, stores kind) const;

  /// Writes nothing.
  bool fits(const records& from, std::size_t count, unsigned thread_limit) const;

 private:
  class worker;

  /// A mover, and the columns on its near side.
  struct column_side {
    shared_geometry columns;
    engine mover;
  };

  static constexpr std::size_t no_column = SIZE_MAX;

  /// Which of the reader's and the writer's columns a route has.
  struct columns_of_route {
    std::size_t read = no_column;
    std::size_t nulls = no_column;
    std::size_t written = no_column;
  };

  bool run_in_threads(const records& from, const records* to, std::size_t count,
                      unsigned thread_limit) const;

  routing routes_;
  /// Whether each route is taken alone: as one array, or as one in each record.
  bool goes_by_arrays_;
  std::vector<columns_of_route> columns_;
  std::optional<column_side> reader_;
  std::optional<column_side> writer_;
  std::vector<std::size_t> prefetched_groups_;
  std::size_t block_ = 1;
  bool can_stream_ = false;
};

}  // namespace interlane::detail::cpu
