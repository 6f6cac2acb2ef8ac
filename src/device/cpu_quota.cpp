#include "device/cpu_quota.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <new>
#include <string>

namespace interlane::detail {
namespace {

/// The quota of one cgroup, which may run for `granted` microseconds in each `period`.
unsigned quota_in(const std::filesystem::path& folder, bool version_2) {
  // Where there is no limit, version 2 says "max", which reads as 0, and version 1 says -1.
  long long granted = 0;
  long long period = 0;
  if (version_2) {
    std::ifstream(folder / "cpu.max") >> granted >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> granted;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (granted <= 0 || period <= 0) return no_cpu_quota;
  return static_cast<unsigned>(std::min<long long>((granted - 1) / period + 1, no_cpu_quota));
}

}  // namespace

unsigned read_cpu_quota(const std::filesystem::path& root) {
  unsigned least = no_cpu_quota;
  std::ifstream memberships(root / "proc/self/cgroup");
  // A line is like "4:cpu,cpuacct:/jobs/17" in version 1, and "0::/jobs/17" in version 2.
  std::string number;
  std::string controllers;
  std::string cgroup;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, cgroup)) {
    const bool version_2 = controllers.empty();
    if (!version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // A container may have its own cgroup mounted at the top, and none of the folders below.
    std::filesystem::path folder = root / (version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    least = std::min(least, quota_in(folder, version_2));
    for (const std::filesystem::path& name : std::filesystem::path(cgroup).relative_path()) {
      folder /= name;
      least = std::min(least, quota_in(folder, version_2));
    }
  }
  return least;
}

unsigned cpu_quota() noexcept {
  // No lock, which a forked child might find taken. Threads that come together each read the files.
  using clock = std::chrono::steady_clock;
  static constinit std::atomic<unsigned> quota = no_cpu_quota;
  static constinit std::atomic<clock::time_point> expiry = clock::time_point::min();
  const clock::time_point now = clock::now();
  if (now < expiry.load()) return quota;
  try {
    quota = read_cpu_quota("/");
    expiry = now + std::chrono::seconds(1);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The last answer stands until the next call.
  }
  return quota;
}

}  // namespace interlane::detail
