// Changes of value against the slow loop: on every SIMD target of this machine, and the GPU's
// kernel in the emulator.

#include <gtest/gtest.h>

#include "convert/change_cases.hpp"
#include "convert/cpu/changer.hpp"
#include "convert/cuda/changer.hpp"
#include "convert/emulator.hpp"

namespace interlane::test {
namespace {

changing_engine changer_on_cpu(detail::cpu::stores kind) {
  return [kind](const dynamic_view& from, const dynamic_view& to) {
    const detail::cpu::changer engine(detail::find_routes(from, to));
    const detail::records source = detail::view_access::stored_records(from);
    const bool all_fit =
        engine.run_serial(source, detail::view_access::stored_records(to), from.size(), kind);
    EXPECT_EQ(engine.fits(source, from.size(), 1), all_fit);
    return all_fit;
  };
}

bool change_in_emulator(const dynamic_view& from, const dynamic_view& to) {
  const detail::routing routes = detail::find_routes(from, to);
  const auto all_fit = [&](detail::cuda::output results) {
    emulator gpu;
    std::uint32_t misfit = 0;
    detail::cuda::changer(routes, results)
        .run(gpu, detail::view_access::stored_records(from),
             detail::view_access::stored_records(to), from.size(), &misfit);
    return misfit == 0;
  };
  const bool stored = all_fit(detail::cuda::output::stored);
  if (routes.is_checked) {
    EXPECT_EQ(all_fit(detail::cuda::output::dropped), stored);
  }
  return stored;
}

std::string fault_of_change(const change_case& task, const changing_engine& convert) {
  const host_copy from(task.stored);
  const host_copy to(task.expected.to);
  const bool all_fit = convert(changing_view(task, from.view()), to.view());
  return from.bytes() == task.stored.bytes ? task.fault_in(to.bytes(), all_fit)
                                           : "the source changed";
}

class changing_target : public testing::TestWithParam<const detail::cpu::kernel_set*> {
 protected:
  void SetUp() override { detail::cpu::choose_kernels(*GetParam()); }
  void TearDown() override { detail::cpu::choose_kernels(widest_); }

 private:
  const detail::cpu::kernel_set& widest_ = detail::cpu::active_kernels();
};

TEST_P(changing_target, changes_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(150); ++seed) {
    const change_case task = random_change(seed, seed % 8 == 1 ? 400'000 : 20'000, true);
    for (const auto kind : {detail::cpu::stores::cached, detail::cpu::stores::streamed})
      ASSERT_EQ(fault_of_change(task, changer_on_cpu(kind)), "") << "seed " << seed;
  }
}

TEST_P(changing_target, changes_every_type_to_every_other) {
  expect_every_change_of_type(changer_on_cpu(detail::cpu::stores::streamed));
}

TEST_P(changing_target, undoes_changes) {
  expect_changes_undone(changer_on_cpu(detail::cpu::stores::cached));
}

INSTANTIATE_TEST_SUITE_P(each, changing_target, testing::ValuesIn(detail::cpu::supported_kernels()),
                         [](const auto& target) { return std::string(target.param->name); });

TEST(changing_kernel, changes_random_records) {
  for (std::uint64_t seed = 0; seed < random_rounds(300); ++seed) {
    const change_case task = random_change(seed, seed % 12 == 0 ? 600'000 : 20'000, false);
    ASSERT_EQ(fault_of_change(task, change_in_emulator), "") << "seed " << seed;
  }
}

TEST(changing_kernel, changes_every_type_to_every_other) {
  expect_every_change_of_type(change_in_emulator, 7);
}

TEST(changing_kernel, undoes_changes) { expect_changes_undone(change_in_emulator); }

}  // namespace
}  // namespace interlane::test
