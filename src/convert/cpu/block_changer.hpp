#pragma once

// A block of records passes through columns in the first-level cache, so that a change sees only
// plain arrays, whatever the two layouts are:
//
//   source --reader--> column --change--> column --writer--> destination
//
// The reader and the writer are ordinary engines. A route skips either where that side is a column
// already, or in a *whole* block also where its tiles hold whole packets. There all routes with one
// change are a *job*, which takes one call.
//
// A *uniform group* is records of one type that all change alike, such as n x 7 doubles to halves.
// It is changed as one array, so that only its narrower side is transposed.

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "convert/cpu/calls.hpp"
#include "convert/cpu/column_change.hpp"
#include "convert/cpu/engine.hpp"

namespace interlane::detail::cpu {

/// What a change reads and writes.
enum role : std::uint8_t { as_source, as_nulls, as_target };

enum class block_kind : std::uint8_t {
  loose,  ///< It starts anywhere, and may be short.
  whole,  ///< It has whole tiles on both sides, and whole lines in each group of the destination.
};

struct block_plan {
  block_plan(const routing& routes, block_kind kind);

  /// A mover, and the columns on its near side.
  struct column_side {
    shared_geometry columns;
    engine mover;
  };

  struct job {
    value_change change;
    std::vector<std::size_t> routes;
    std::array<std::uintptr_t, 3> advances;  ///< By role, in bytes from block to block.
  };

  static constexpr std::size_t no_column = SIZE_MAX;

  std::vector<route> paths;  ///< The routes, with those of each uniform group joined.
  std::vector<std::array<std::size_t, 3>> columns;  ///< By route, then by role.
  std::optional<column_side> reader;
  std::optional<column_side> writer;
  std::vector<job> jobs;
  std::size_t length = 0;  ///< The records in a block. 0 if whole ones would be too long.
};

/// One thread's columns. Its calls return false if a value does not fit, and with a destination
/// that has no bases they only check.
class block_changer {
 public:
  /// For blocks of at most `count` records.
  block_changer(const routing& routes, const block_plan& plan, std::size_t count);

  /// Runs a loose block. It cannot fail.
  bool run(const records& from, const records& to, std::size_t count);

  /// These prepare for whole blocks that start here. There can be two destinations at a time.
  void bind_source(const records& from);
  void bind_target(std::size_t which, const records& to);
  /// Converts the source's block `from` to a destination's block `to`. It may touch a segment past
  /// the last record on each side.
  bool run(std::size_t from, std::size_t which, std::size_t to, pacer& pace);

 private:
  /// The source or a destination, for whole blocks.
  struct bound_side {
    records first{};
    std::optional<call_list> calls;  ///< Of its mover.
    block shape{};
  };

  struct job_state {
    column_change change;
    /// The addresses of the packets in the first block: by role, then for the second destination.
    std::array<std::vector<std::uintptr_t>, 4> packets = {};
  };

  std::byte* address(std::size_t route, role part, const records& side,
                     std::size_t number = 0) const;
  void list_packets(role part, std::size_t which, const records& side);
  bool put_bits(const records& from, const records& to, std::size_t count);

  const routing& routes_;
  const block_plan& plan_;
  const kernel_set& kernels_;
  std::shared_ptr<std::byte> memory_;
  std::vector<std::byte*> read_;
  std::vector<std::byte*> written_;
  std::byte* bits_ = nullptr;
  std::vector<job_state> jobs_;
  std::unique_ptr<scratch_columns> scratch_;
  /// Kept, since clearing one takes a string instruction, which waits for every streamed store.
  memory_work movers_work_;
  bound_side source_;
  std::array<bound_side, 2> targets_;
};

}  // namespace interlane::detail::cpu
