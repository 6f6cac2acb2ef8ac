#pragma once

// From addresses to arrays and their records.

#include <optional>
#include <span>

#include "profile/trace_data.hpp"

namespace interlane::detail {

struct found_array {
  std::uint64_t serial = 0;  ///< Of its allocation.
  std::uint64_t base = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t count = 0;
  bool holds_structs = false;         ///< Or else numbers, or something that is no array.
  std::string type_name = {};         ///< Empty if it is not known.
  const traced_type* type = nullptr;  ///< Null if its members are not known.

  std::uint64_t end() const { return base + count * record_bytes; }
};

/// By allocation, and then by address. Earlier `types` are preferred, and the first `given` ones
/// are the user's word. They must outlive the result.
std::vector<found_array> find_arrays(const trace_data& traced, std::span<const traced_type> types,
                                     std::size_t given);

/// The index of the array that has this address during a launch.
std::optional<std::size_t> array_at(std::span<const found_array> arrays,
                                    const traced_launch& launch, std::uint64_t address);

}  // namespace interlane::detail
