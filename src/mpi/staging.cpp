#include "mpi/staging.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "base/fail.hpp"
#include "device/cuda.hpp"
#include "device/kept_memory.hpp"
#include "interlane/base/printable.hpp"

namespace interlane::detail {
namespace {

std::atomic<staging_buffer*> idle_staging = nullptr;

/// Open MPI and MPICH answer through a function that no standard names, so it is looked up.
bool mpi_reaches_gpu() {
  static const bool answer = [] {
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    return query != nullptr && query() == 1;
  }();
  return answer;
}

/// An MPI may say that it is CUDA-aware on a network where it is not.
device staging_place() {
  const char* setting = std::getenv("INTERLANE_MPI_STAGING");
  const std::string_view wanted = setting == nullptr ? "" : setting;
  if (wanted.empty()) return mpi_reaches_gpu() ? device::cuda : device::cpu;
  if (wanted == "host") return device::cpu;
  if (wanted == "gpu") return device::cuda;
  fail("INTERLANE_MPI_STAGING must be host or gpu, not \"{}\"", printable(wanted));
}

}  // namespace

staging_lease lease_staging(std::size_t bytes) {
  const device where = staging_place();
  const int gpu = current_gpu();
  std::unique_ptr<staging_buffer> kept(idle_staging.exchange(nullptr));
  if (kept && kept->bytes >= bytes && kept->where == where && kept->gpu == gpu &&
      kept->id == allocation_id(kept->memory.get())) {
    return staging_lease(kept.release());
  }
  kept.reset();
  add_releaser([](int /*gpu*/) { delete idle_staging.exchange(nullptr); });
  const std::size_t roomy = bytes + bytes / 4 + 1;
  return staging_lease(new staging_buffer{
      where == device::cuda ? allocate_on_stream(roomy, 1, std::nullopt) : allocate_pinned(roomy),
      roomy, where, gpu});
}

void staging_returner::operator()(staging_buffer* used) const noexcept {
  delete idle_staging.exchange(used);
}

}  // namespace interlane::detail
