#pragma once

#include <filesystem>
#include <limits>

namespace interlane::detail {

inline constexpr unsigned no_cpu_quota = std::numeric_limits<unsigned>::max();

/// How many cores' time this process's cgroups grant it, rounded up. That is the least quota of its
/// own cgroup and the ancestors, in versions 1 and 2. `root` holds `proc` and `sys`.
unsigned read_cpu_quota(const std::filesystem::path& root);

/// The same for this machine. A quota can change, so it is read again when it is a second old.
unsigned cpu_quota() noexcept;

}  // namespace interlane::detail
