#include "advise/nvrtc.hpp"

#include "advise/kernel_source.hpp"
#include "support/errors.hpp"

namespace interlane::detail {
namespace {

TEST(nvrtc, compiles_every_kind_of_access_without_a_gpu) {
  try {
    compile_cuda("", 75);
  } catch (const device_error& fault) {
    if (testing::Value(fault.what(), testing::ContainsRegex("No such file.*needs NVRTC")))
      GTEST_SKIP() << "NVRTC is not installed";
  }
  const schema record("a:u8 b:u16 c:f32 d:f64 e:bytes16(align=16)");
  const trial trials[] = {
      {arrange(record, "aos"), resolve(record, "read=all write=all order=random"), 1},
      {arrange(record, "aosoa:7"), resolve(record, "read=all order=random"), std::size_t{1} << 33}};
  const std::string source = kernel_source(trials);
  EXPECT_THAT(compile_cuda(source, 90), testing::StartsWith("\177ELF"));

  // A GPU that NVRTC does not know gets PTX, in which no load may have been dropped.
  const std::string ptx = compile_cuda(source, 990);
  std::size_t loads = 0;
  for (auto at = ptx.find("ld.global"); at != std::string::npos; at = ptx.find("ld.global", at + 1))
    ++loads;
  EXPECT_EQ(loads, 10);
  EXPECT_THAT(test::message_of<device_error>([] { compile_cuda("no code", 90); }),
              testing::HasSubstr("trials.cu(1)"));
  EXPECT_THAT(test::message_of<device_error>([] { compile_cuda("", 10); }),
              testing::HasSubstr("sm_10"));
}

}  // namespace
}  // namespace interlane::detail
