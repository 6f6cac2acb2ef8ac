#pragma once

// Picks records out, and keeps their order. algorithm/typed.hpp has the same for typed records and
// predicates.
//
// A mask is a view of one bool or integer for each record, on either device, and marks those where
// it is not zero. On the GPU each call waits for the stream to learn the count.

#include <cstddef>

#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// Copies the marked records to the front of `to`, with fields matched as by convert(), and returns
/// how many they are. If `to` is too short, it throws argument_error and writes nothing.
std::size_t copy_if(const dynamic_view& from, const dynamic_view& to, const dynamic_view& mask,
                    const convert_options& options = {});

/// The same into a new block of just that size, which replaces the one that `to` has.
std::size_t copy_if(const dynamic_view& from, dynamic_vector& to, const dynamic_view& mask,
                    const convert_options& options = {});

/// Moves the records that are not marked to the front, and returns how many they are.
[[nodiscard]] std::size_t remove_if(const dynamic_view& records, const dynamic_view& mask,
                                    const convert_options& options = {});

/// Drops the marked records, and returns how many they were. The others move to a new block.
std::size_t erase_if(dynamic_vector& records, const dynamic_view& mask,
                     const convert_options& options = {});

}  // namespace interlane
