#pragma once

// What a kernel's name says of it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace interlane::detail {

/// Like `void step<float>(body*, int)`. An `extern "C"` name stays as it is.
std::string demangled(const std::string& symbol);

/// Like `sim::step<float>`: without the result and the parameters.
std::string bare_name(std::string_view signature);

/// Like `step`: also without namespaces, and without template arguments that are long.
/// Thrust runs many algorithms in one kernel, which keeps the name of its function.
std::string brief_name(std::string_view signature);

/// Whether it is one of the kernels of Thrust or CUB.
bool is_from_thrust(std::string_view signature);

/// Whether it is one of theirs other than for_each, which runs a function of the user's on the
/// user's own records.
bool is_thrusts_own_work(std::string_view signature);

struct pointer_parameter {
  std::uint32_t index;
  std::string type;  ///< What it points to, without `const`.
};

/// None unless the parameters can be counted for certain.
std::vector<pointer_parameter> pointer_parameters(std::string_view signature);

/// Whether the name of a type is there as a whole word.
bool mentions_type(std::string_view signature, std::string_view type);

}  // namespace interlane::detail
