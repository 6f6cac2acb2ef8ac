// Runs every input that the fuzzer starts from, and those that once found a fault.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.hpp"

namespace interlane::test {
namespace {

TEST(fuzz, inputs_are_accepted_or_refused_as_their_names_say) {
  for (const fuzz_target& target : fuzz_targets()) {
    int inputs = 0;
    for (const auto& entry : std::filesystem::directory_iterator(
             std::filesystem::path(INTERLANE_FUZZ_INPUTS) / target.name)) {
      SCOPED_TRACE(entry.path());
      std::ostringstream content;
      content << std::ifstream(entry.path(), std::ios::binary).rdbuf();
      EXPECT_EQ(target.run(content.str()), !entry.path().filename().string().starts_with("bad_"));
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << target.name;
  }
}

}  // namespace
}  // namespace interlane::test
