#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace interlane::detail {

/// The source lines of the instructions in a cubin that was compiled with -lineinfo.
class source_lines {
 public:
  /// If the file cannot be read, there are no lines.
  explicit source_lines(const std::filesystem::path& cubin);

  /// Like `fluid.cu:128`, or empty. `pc` is from the start of the function, whose name is mangled.
  std::string line_at(const std::string& function, std::uint64_t pc) const;

 private:
  std::map<std::string, std::uint64_t> starts_;
  std::map<std::uint64_t, std::string> lines_;  ///< Each lasts until the next.
};

}  // namespace interlane::detail
