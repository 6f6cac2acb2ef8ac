// The first run. CUPTI gives the GPU's own timestamps of each kernel, also inside graphs, and
// leaves the kernels' code as it is.

#include <cupti_activity.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include "profile/collector/collector.hpp"

namespace interlane::detail {
namespace {

constexpr std::size_t kept_calls = 256;
/// CUPTI hands over a buffer only when all its kernels have ended, so small ones come sooner.
constexpr std::size_t activity_buffer_bytes = 256 << 10;
constexpr long report_period_ns = 200'000'000;

/// Later versions of this record only add members at its end.
using kernel_activity = CUpti_ActivityKernel9;

struct kernel_timer {
  std::filesystem::path path;
  pid_t process = getpid();
  std::optional<nvidia_library> cupti = {};

  std::mutex mutex = {};  ///< For the next five.
  timing_report report = {};
  std::map<std::string, std::size_t, std::less<>> places = {};
  std::minstd_rand random{1};  // NOLINT(bugprone-random-generator-seed): runs should agree.
  std::size_t last_place = SIZE_MAX;
  bool has_news = true;

  sem_t ending = {};
  std::atomic<int> deferred_signal = 0;
  std::atomic<bool> has_ended = false;
  std::mutex flushing = {};

  void add(const kernel_activity& activity) {
    if (activity.end <= activity.start || activity.name == nullptr) return;  // It never finished.
    auto place = places.find(std::string_view(activity.name));
    if (place == places.end()) {
      place = places.emplace(activity.name, report.kernels.size()).first;
      report.kernels.push_back({activity.name, {.first_ns = activity.start}});
    }
    auto& [name, totals, calls] = report.kernels[place->second];
    const timed_call call{
        totals.calls++, activity.end - activity.start, activity.registersPerThread,
        static_cast<std::uint32_t>(activity.staticSharedMemory + activity.dynamicSharedMemory)};
    totals.ns += call.ns;
    totals.first_ns = std::min(totals.first_ns, activity.start);
    totals.last_ns = std::max(totals.last_ns, activity.end);
    if (activity.graphId != 0) ++totals.calls_in_graphs;
    if (std::exchange(last_place, place->second) == place->second) ++totals.repeats;
    // Reservoir sampling: every call so far is equally likely to be kept.
    if (calls.size() < kept_calls) {
      calls.push_back(call);
    } else if (const std::uint64_t at = random() % totals.calls; at < kept_calls) {
      calls[at] = call;
    }
    has_news = true;
  }

  void save() {
    const std::scoped_lock lock(mutex);
    if (!std::exchange(has_news, false)) return;
    const std::filesystem::path draft = own_file(path.parent_path(), "draft");
    std::ofstream out(draft, std::ios::binary);
    std::error_code ignored;
    if (binary_file(out)(report) && out.flush()) std::filesystem::rename(draft, path, ignored);
  }

  void flush(bool is_last) noexcept try {
    const std::scoped_lock lock(flushing);
    if (has_ended) return;
    cupti->find<decltype(&cuptiActivityFlushAll)>("cuptiActivityFlushAll")(
        is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    save();
    has_ended = is_last;
  } catch (const std::exception&) {
    has_ended = true;  // The last report stands.
  }
};

kernel_timer* timer = nullptr;

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(activity_buffer_bytes));
  *size = *buffer != nullptr ? activity_buffer_bytes : 0;
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t filled) {
  const std::scoped_lock lock(timer->mutex);
  try {
    const auto next =
        timer->cupti->find<decltype(&cuptiActivityGetNextRecord)>("cuptiActivityGetNextRecord");
    for (CUpti_Activity* record = nullptr; next(buffer, filled, &record) == CUPTI_SUCCESS;) {
      if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        timer->add(*reinterpret_cast<const kernel_activity*>(record));
    }
  } catch (const std::exception& fault) {
    timer->report.fault = fault.what();
  }
  std::free(buffer);
}

/// The report may need a lock that is never released, so it gets only a second.
void wait_for_last_report() {
  const timespec moment{0, 1'000'000};
  for (int i = 0; i < 1000 && !timer->has_ended; ++i) nanosleep(&moment, nullptr);
}

void report_until_the_end() {
  // The program's signals are for its own threads.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  while (!timer->has_ended) {
    timespec until{};
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += report_period_ns;
    until.tv_sec += until.tv_nsec / 1'000'000'000;
    until.tv_nsec %= 1'000'000'000;
    const bool is_last = sem_timedwait(&timer->ending, &until) == 0;
    if (is_last && timer->deferred_signal != 0) {
      std::thread([] {
        wait_for_last_report();
        kill(getpid(), timer->deferred_signal);
      }).detach();
    }
    timer->flush(is_last);
  }
}

/// CUPTI cannot be called from a handler, so the reporting thread does it.
void report_and_die(int signal) {
  std::signal(signal, SIG_DFL);
  if (getpid() == timer->process && !timer->has_ended) {
    // This thread may be inside CUDA, with a lock that the report needs. Unless it has faulted, it
    // goes on for that moment.
    const bool can_go_on = signal == SIGHUP || signal == SIGINT || signal == SIGTERM;
    if (can_go_on) timer->deferred_signal = signal;
    sem_post(&timer->ending);
    if (can_go_on) return;
    wait_for_last_report();
  }
  std::raise(signal);
}

void report_on_fatal_signals() {
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGSEGV, SIGTERM}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler == SIG_DFL) std::signal(signal, report_and_die);
  }
}

}  // namespace

void start_timing(const std::filesystem::path& folder, const char* cupti) {
  timer = new kernel_timer{own_file(folder, "times")};
  try {
    timer->report.program = std::filesystem::read_symlink("/proc/self/exe");
    const nvidia_library& library = timer->cupti.emplace(cupti);
    INTERLANE_CALL(library, cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
    INTERLANE_CALL(library, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    sem_init(&timer->ending, 0, 0);
    std::thread(report_until_the_end).detach();
    std::atexit([] {
      if (getpid() != timer->process) return;
      timer->flush(true);
      if (timer->deferred_signal != 0) std::raise(timer->deferred_signal);
    });
    report_on_fatal_signals();
  } catch (const std::exception& fault) {
    timer->report.fault = fault.what();
  }
  timer->save();
}

}  // namespace interlane::detail
