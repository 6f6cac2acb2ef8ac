// The pool's threads follow their present caller, and their number what the caller may use.

#include "device/threads.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>

#include <atomic>
#include <cfenv>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

#include "device/cpu_quota.hpp"
#include "support/scratch_folder.hpp"

namespace interlane::detail {
namespace {

using testing::Each;

/// What `observe` returns on three threads: the caller and two of the pool's.
std::vector<int> seen_by_threads(int (*observe)()) {
  std::vector<int> seen(3);
  std::latch all_here(3);
  run_parallel(3, [&](unsigned turn) {
    all_here.arrive_and_wait();
    seen[turn] = observe();
  });
  return seen;
}

cpu_set_t own_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

int count_cores() {
  const cpu_set_t cores = own_cores();
  return CPU_COUNT(&cores);
}

void pin_to(int core) {
  cpu_set_t one{};
  CPU_SET(core, &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST(threads, run_on_the_cores_of_each_caller) {
  if (count_cores() < 2) GTEST_SKIP() << "this process has one core";
  const cpu_set_t cores = own_cores();
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &cores)) continue;
    std::thread([&] {
      pin_to(core);
      EXPECT_EQ(available_threads(), 1U);
      EXPECT_THAT(seen_by_threads(count_cores), Each(1));
      EXPECT_THAT(seen_by_threads(sched_getcpu), Each(core));
    }).join();
    EXPECT_THAT(seen_by_threads(count_cores), Each(count_cores()));
  }
}

TEST(threads, follow_callers_that_take_turns_at_once) {
  if (count_cores() < 2) GTEST_SKIP() << "this process has one core";
  const auto call_often = [] {
    const int own = count_cores();
    for (int call = 0; call < 200; ++call) {
      run_parallel(3, [&](unsigned) {
        std::this_thread::yield();
        EXPECT_EQ(count_cores(), own);
      });
    }
  };
  std::thread pinned([&] {
    pin_to(sched_getcpu());
    call_often();
  });
  call_often();
  pinned.join();
}

TEST(threads, have_the_priority_of_each_caller) {
  const auto nice = [] { return getpriority(PRIO_PROCESS, 0); };
  const auto policy = [] { return sched_getscheduler(0); };
  if (nice() == 19) GTEST_SKIP() << "this process has the lowest priority";
  std::thread([&] {
    ASSERT_EQ(setpriority(PRIO_PROCESS, 0, nice() + 1), 0);
    EXPECT_THAT(seen_by_threads(nice), Each(nice()));
  }).join();
  EXPECT_THAT(seen_by_threads(nice), Each(nice()));
  std::thread([&] {
    const sched_param none{};
    if (sched_setscheduler(0, SCHED_BATCH, &none) != 0) GTEST_SKIP() << "there is no batch policy";
    EXPECT_THAT(seen_by_threads(policy), Each(SCHED_BATCH));
  }).join();
  EXPECT_THAT(seen_by_threads(policy), Each(policy()));
}

TEST(threads, round_as_each_caller_does) {
  const auto rounds_up = [] {
    const volatile float tiny = 1e-20F;
    return static_cast<int>(1 + tiny > 1);
  };
  for (const int mode : {FE_UPWARD, FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    EXPECT_THAT(seen_by_threads(rounds_up), Each(mode == FE_UPWARD ? 1 : 0));
  }
}

TEST(threads, start_no_chunks_after_a_failure) {
  // Far more than the other thread can do while the exception is on its way.
  constexpr std::size_t count = 100'000'000;
  std::atomic<std::size_t> started = 0;
  const auto fail_first = [&](std::size_t first, std::size_t) {
    ++started;
    if (first == 0) throw std::runtime_error("stop");
  };
  EXPECT_THROW(run_chunks(2, count, 1, fail_first), std::runtime_error);
  EXPECT_LT(started, count);
}

class cgroups : public testing::Test {
 protected:
  void write(const std::string& path, std::string_view content) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    root_.write(path, content);
  }
  unsigned quota() const { return read_cpu_quota(root_ / ""); }

 private:
  test::scratch_folder root_;
};

TEST_F(cgroups, the_least_quota_of_the_ancestors_counts) {
  EXPECT_EQ(quota(), no_cpu_quota);
  write("proc/self/cgroup", "0::/pods/a pod:1/job\n");
  write("sys/fs/cgroup/pods/a pod:1/job/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/pods/another/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), no_cpu_quota);
  write("sys/fs/cgroup/pods/a pod:1/job/cpu.max", "800000 100000\n");
  EXPECT_EQ(quota(), 8U);
  write("sys/fs/cgroup/pods/cpu.max", "125000 50000\n");
  EXPECT_EQ(quota(), 3U);
  write("sys/fs/cgroup/pods/a pod:1/cpu.max", "1000 100000\n");
  EXPECT_EQ(quota(), 1U);
}

TEST_F(cgroups, a_container_has_its_quota_at_the_top) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/cpu.max", "200000 100000\n");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(cgroups, version_1_has_a_tree_for_each_controller) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/17\n0::/\n");
  write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
  write("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), no_cpu_quota);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "600000\n");
  EXPECT_EQ(quota(), 6U);
  write("sys/fs/cgroup/cpu/docker/17/cpu.cfs_quota_us", "400000\n");
  write("sys/fs/cgroup/cpu/docker/17/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), 4U);
}

}  // namespace
}  // namespace interlane::detail
