#pragma once

#include <span>
#include <string_view>

namespace interlane::test {

/// Gives one of our parsers any bytes. They must be refused with one of our errors, or else mean
/// something that survives being written and read again. Any other outcome throws.
struct fuzz_target {
  std::string_view name;  ///< Also that of its folder in inputs/.
  /// Returns whether the input was accepted.
  bool (*run)(std::string_view input);
};

std::span<const fuzz_target> fuzz_targets();

}  // namespace interlane::test
