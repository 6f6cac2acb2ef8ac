#pragma once

// Picks records out, and keeps their order. algorithm/typed.hpp has the same for typed records and
// predicates.
//
// A mask is a view of one bool or integer for each record, on either device, and marks those where
// it is not zero. On the GPU each call waits for the stream to learn the count.

#include <cstddef>
#include <functional>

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

/// The same into memory of the caller's. `make_room(n)` gives a view of `n` new records on the
/// device of `from`. It is called with 0, and then with the count unless that is 0.
std::size_t copy_if(const dynamic_view& from,
                    const std::function<dynamic_view(std::size_t)>& make_room,
                    const dynamic_view& mask, const convert_options& options = {});

/// The same for the records that are not marked.
std::size_t remove_copy_if(const dynamic_view& from,
                           const std::function<dynamic_view(std::size_t)>& make_room,
                           const dynamic_view& mask, const convert_options& options = {});

/// Whether each of these integers is 0 or 1, which tells a mask from indices.
bool all_zero_or_one(const dynamic_view& integers, const convert_options& options = {});

/// Moves the records that are not marked to the front, and returns how many they are.
[[nodiscard]] std::size_t remove_if(const dynamic_view& records, const dynamic_view& mask,
                                    const convert_options& options = {});

/// Drops the marked records, and returns how many they were. The others move to a new block.
std::size_t erase_if(dynamic_vector& records, const dynamic_view& mask,
                     const convert_options& options = {});

}  // namespace interlane
