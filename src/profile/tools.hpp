#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "interlane/profile/trace.hpp"

namespace interlane::detail {

/// What tracing needs of this machine.
struct tracing_tools {
  std::string gpu;  ///< Its name.
  std::filesystem::path collector;
  std::filesystem::path cupti;
  std::filesystem::path sanitizer;
};

/// Throws device_error, which says what is missing and how to get it.
tracing_tools find_tools();

/// The first `file` in a toolkit or a wheel of NVIDIA's, or an empty path. A `*` in its name stands
/// for any text. `headers` is where the build found that library's.
std::filesystem::path find_nvidia_library(const std::string& file,
                                          const std::filesystem::path& headers);

/// trace_program() with these.
traced_run trace_with(const tracing_tools& tools, const std::vector<std::string>& command,
                      const run_options& options);

}  // namespace interlane::detail
