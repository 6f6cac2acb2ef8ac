#include "device/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "base/interruption.hpp"
#include "device/cpu_quota.hpp"
#include "device/scheduling.hpp"

namespace interlane {
namespace detail {
namespace {

// Waking a thread takes about as long as converting this much.
constexpr std::size_t least_bytes_per_thread = std::size_t{1} << 20;

/// Its workers stand in for a job's caller: they move to the caller's cores, and compute with the
/// caller's floating-point settings.
class thread_pool {
 public:
  void run(unsigned count, function_ref<void(unsigned)> task) {
    job mine{task, count};
    std::fegetenv(&mine.floating_point);
    std::unique_lock lock(mutex_);
    // A worker that was left on another caller's busy core would be slow even to wake.
    for (worker* each = workers_; each != nullptr; each = each->next) {
      if (each->idle) each->move_to(mine.cores);
    }
    grow(count - 1);
    *link_to(nullptr) = &mine;
    for (unsigned i = 1; i < count; ++i) posted_.notify_one();
    while (mine.started < count) take_turn(mine, lock);
    finished_.wait(lock, [&] { return mine.finished == count; });
    if (mine.failure) std::rethrow_exception(mine.failure);
  }

 private:
  struct job {
    function_ref<void(unsigned)> task;
    unsigned count;
    affinity cores = affinity::of_this_thread();
    std::fenv_t floating_point = {};
    unsigned started = 0;
    unsigned finished = 0;
    std::exception_ptr failure = nullptr;
    job* next = nullptr;
  };

  struct worker {
    worker* next = nullptr;
    pthread_t thread = pthread_self();
    affinity cores = affinity::of_this_thread();
    bool idle = true;

    void move_to(const affinity& wanted) {
      if (cores != wanted && wanted.apply_to(thread)) cores = wanted;
    }
  };

  job** link_to(const job* wanted) {
    job** link = &open_;
    while (*link != wanted) link = &(*link)->next;
    return link;
  }

  void grow(unsigned wanted) {
    if (worker_count_ >= wanted) return;
    // Threads inherit the mask, and the program's signals belong to its own threads.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    try {
      for (; worker_count_ < wanted; ++worker_count_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // With fewer threads, the caller takes more turns.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void serve() {
    worker self;
    std::unique_lock lock(mutex_);
    self.next = std::exchange(workers_, &self);
    for (;;) {
      posted_.wait(lock, [&] { return open_ != nullptr; });
      self.move_to(open_->cores);
      std::fesetenv(&open_->floating_point);
      self.idle = false;
      take_turn(*open_, lock);
      self.idle = true;
    }
  }

  void take_turn(job& work, std::unique_lock<std::mutex>& lock) {
    const unsigned turn = work.started++;
    if (work.started == work.count) *link_to(&work) = work.next;
    lock.unlock();
    std::exception_ptr failure;
    try {
      work.task(turn);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!work.failure) work.failure = failure;
    if (++work.finished == work.count) finished_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  job* open_ = nullptr;  ///< The oldest job with turns left. A linked list needs no allocation.
  worker* workers_ = nullptr;  ///< Each is on its own thread's stack.
  unsigned worker_count_ = 0;
};

/// Callers of each priority have a pool of their own, since an ordinary process may lower a
/// thread's priority but never raise it again. Pools are never destroyed: their threads outlive
/// main.
struct listed_pool {
  priority callers;
  listed_pool* next;
  thread_pool pool = {};
};

constinit std::atomic<listed_pool*> pools = nullptr;

// A forked child has none of the pools' threads, and may find their mutexes locked.
[[maybe_unused]] const int forgets_pools =
    pthread_atfork(nullptr, nullptr, [] { pools = nullptr; });

/// Null without memory.
thread_pool* pool_for(priority caller) {
  for (listed_pool* first = pools;;) {
    for (listed_pool* each = first; each != nullptr; each = each->next) {
      if (each->callers == caller) return &each->pool;
    }
    auto* const added = new (std::nothrow) listed_pool{caller, first};
    if (added == nullptr) return nullptr;
    if (pools.compare_exchange_strong(first, added)) return &added->pool;
    delete added;
  }
}

}  // namespace

void run_chunks(unsigned threads, std::size_t count, std::size_t chunk,
                function_ref<void(std::size_t, std::size_t)> task) {
  if (count == 0) return;
  std::atomic<std::size_t> next = 0;
  const std::size_t chunks = (count - 1) / chunk + 1;
  run_parallel(static_cast<unsigned>(std::min<std::size_t>(threads, chunks)), [&](unsigned) {
    try {
      for (std::size_t first = 0; (first = next.fetch_add(chunk)) < count;) {
        poll_while_writing();
        task(first, std::min(chunk, count - first));
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace detail

unsigned available_threads() {
  const unsigned cores = detail::affinity::of_this_thread().cores();
  return std::clamp(cores != 0 ? cores : std::thread::hardware_concurrency(), 1U,
                    detail::cpu_quota());
}

unsigned threads_for(std::size_t bytes, unsigned limit) {
  const std::size_t useful = bytes / detail::least_bytes_per_thread;
  if (useful < 2) return 1;
  return static_cast<unsigned>(std::min<std::size_t>(useful, limit ? limit : available_threads()));
}

void run_parallel(unsigned threads, detail::function_ref<void(unsigned)> task) {
  if (threads == 1) return task(0);
  if (auto* pool = detail::pool_for(detail::priority::of_this_thread()))
    return pool->run(threads, task);
  for (unsigned turn = 0; turn < threads; ++turn) task(turn);
}

}  // namespace interlane
