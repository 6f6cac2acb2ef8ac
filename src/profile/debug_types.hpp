#pragma once

// The structs in a program's debug information, as the host's compiler wrote it for -g.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "profile/trace_data.hpp"

namespace interlane::detail {

/// Gets a struct's name and size, and whether it is from a library's header.
using type_filter = std::function<bool(const std::string&, std::size_t, bool)>;

/// Those that `wanted` takes and that a record can describe, by the rules of record_from_header().
/// Throws error if the program or its debug information cannot be read.
std::vector<traced_type> debug_types(const std::filesystem::path& program,
                                     const type_filter& wanted);

/// Adds those that may be the records of the trace's arrays, or a note on why it cannot.
void add_debug_types(trace_data& traced, const std::filesystem::path& program);

}  // namespace interlane::detail
