#pragma once

// Random selections that change values, and what a slow loop in long double makes of them.

#include <cstdint>
#include <functional>
#include <string>

#include "support/scenario.hpp"

namespace interlane::test {

struct change_case {
  side stored;
  selection fields;
  /// From records that hold the right results, to the destination.
  scenario expected;
  bool all_fit;  ///< If not, the destination may hold anything.

  /// Empty if the destination's bytes, and the engine's word on whether all fit, are right.
  std::string fault_in(const std::vector<std::byte>& result, bool said_to_fit) const;
};

change_case random_change(std::uint64_t seed, std::size_t most_bytes, bool may_have_nulls);

/// The source of a case, given where its stored records were put.
dynamic_view changing_view(const change_case& task, const dynamic_view& stored);

/// Fills the second view from the first, which are both in host memory, and says whether all fit.
using changing_engine = std::function<bool(const dynamic_view&, const dynamic_view&)>;

/// Converts the hard numbers of every type to every other, with clamping and without.
void expect_every_change_of_type(const changing_engine& convert, std::size_t every_nth = 1);

/// Writes scaled numbers and bit fields back into records of several layouts.
void expect_changes_undone(const changing_engine& convert);

/// Transposes long arrays and scales them by channel, forwards and back.
void expect_images_changed(const changing_engine& convert, std::uint64_t rounds);

}  // namespace interlane::test
