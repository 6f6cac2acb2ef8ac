#pragma once

// Cuts a field into runs: the largest ranges of its bytes that a layout without tiles keeps as they
// are. An array of numbers is one run. So is an array of structs, unless their leaves move apart.

#include <cstddef>
#include <vector>

#include "layout/geometry.hpp"

namespace interlane::detail {

/// Throws argument_error past max_pieces.
void check_run_count(std::size_t count);

/// Joins `next` to the last run if it continues it.
void append_run(std::vector<leaf_run>& runs, const leaf_run& next);

/// Whether a record's runs may take in the padding inside its arrays of structs. Only a record that
/// could otherwise have too many does so.
inline bool has_padded_runs(const schema& record) { return record.leaf_count() > max_leaves; }

/// Appends the runs of a field whose leaves keep their distances. The field starts at `offset` in
/// the record, and at `place` in memory.
void append_in_place(std::vector<leaf_run>& runs, const field& member, std::size_t offset,
                     leaf_place place, bool may_pad);

/// The same where each leaf goes to the next multiple of its alignment. It advances `next`.
void append_aligned(std::vector<leaf_run>& runs, const field& member, std::size_t offset,
                    leaf_place& next, bool may_pad);

}  // namespace interlane::detail
