#pragma once

// The record of an array: by its struct where that is known, and else by what the kernels touch.

#include "profile/streams.hpp"

namespace interlane::detail {

/// Fields named like `at_12` for what is touched, and `unused_16` between them.
schema record_by_offsets(std::uint64_t record_bytes, const std::set<byte_span>& touched);

/// The struct with each member such as a `float3` split into its numbers, and with the lines that
/// say so in C++. A member that the kernels load whole, such as a `float4`, stays one leaf.
traced_type with_vectors_split(const traced_type& type, const std::set<byte_span>& touched);

/// The indices of the leaves that these bytes belong to, in order.
std::vector<std::size_t> leaves_under(const schema& record, const std::set<byte_span>& spans);

/// A field's name where all its leaves are there, and else the leaves' names.
std::vector<std::string> names_of_leaves(const schema& record, std::span<const std::size_t> leaves);

}  // namespace interlane::detail
