// libFuzzer's entry point. The environment variable INTERLANE_FUZZ_TARGET chooses the parser.

#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "fuzz/targets.hpp"

namespace {

const interlane::test::fuzz_target& chosen_target() {
  const char* name = std::getenv("INTERLANE_FUZZ_TARGET");
  for (const auto& target : interlane::test::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("INTERLANE_FUZZ_TARGET must name a folder of tests/fuzz/inputs");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const interlane::test::fuzz_target& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
