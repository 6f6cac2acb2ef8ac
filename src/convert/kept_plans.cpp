#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "convert/cpu/kernels.hpp"
#include "convert/plan_state.hpp"
#include "device/kept_memory.hpp"
#include "interlane/device/gpu_scope.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t most_kept_plans = 64;
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;

struct plan_shelf {
  std::mutex mutex;
  std::vector<shared_plan> plans;            ///< The latest used comes first.
  const cpu::kernel_set* kernels = nullptr;  ///< Those that the plans' engines were built for.
};

/// Never destroyed: a static destructor may still convert.
constinit std::atomic<plan_shelf*> current_shelf = nullptr;

// A forked child may find the mutex locked.
[[maybe_unused]] const int forgets_shelf =
    pthread_atfork(nullptr, nullptr, [] { current_shelf = nullptr; });

void drop_plans(int gpu) {
  plan_shelf* shelf = current_shelf;
  if (gpu != any_gpu || shelf == nullptr) return;
  const std::scoped_lock lock(shelf->mutex);
  shelf->plans.clear();
}

plan_shelf& shelf_of_process() {
  plan_shelf* found = current_shelf;
  if (found != nullptr) return *found;
  add_releaser(drop_plans);
  auto made = std::make_unique<plan_shelf>();
  return current_shelf.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

shared_plan find_plan(plan_shelf& shelf, const dynamic_view& from, const dynamic_view& to) {
  const std::scoped_lock lock(shelf.mutex);
  const cpu::kernel_set* active = &cpu::active_kernels();
  if (std::exchange(shelf.kernels, active) != active) shelf.plans.clear();
  const auto found = std::ranges::find_if(
      shelf.plans, [&](const shared_plan& known) { return known->fits(from, to); });
  if (found == shelf.plans.end()) return nullptr;
  std::rotate(shelf.plans.begin(), found, found + 1);
  return shelf.plans.front();
}

void keep_plan(plan_shelf& shelf, const shared_plan& made) {
  if (made->size_bytes() > most_kept_bytes) return;  // It would push out all the others.
  const std::scoped_lock lock(shelf.mutex);
  shelf.plans.insert(shelf.plans.begin(), made);
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(shelf.plans.size(), most_kept_plans); ++count) {
    bytes += shelf.plans[count]->size_bytes();
    if (bytes > most_kept_bytes) break;
  }
  shelf.plans.resize(count);
}

}  // namespace

shared_plan kept_plan(const dynamic_view& from, const dynamic_view& to) {
  plan_shelf& shelf = shelf_of_process();
  if (shared_plan found = find_plan(shelf, from, to)) return found;
  auto made =
      std::make_shared<const plan_state>(from, to, match_records(from.schema(), to.schema()));
  keep_plan(shelf, made);
  return made;
}

}  // namespace interlane::detail
