#include "device/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace interlane::detail {
namespace {

// Waking a thread takes about as long as converting this much.
constexpr std::size_t least_bytes_per_thread = std::size_t{512} << 10;

class thread_pool {
 public:
  void run(unsigned count, function_ref<void(unsigned)> task) {
    job mine{task, count};
    std::unique_lock lock(mutex_);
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
    unsigned started = 0;
    unsigned finished = 0;
    std::exception_ptr failure = nullptr;
    job* next = nullptr;
  };

  job** link_to(const job* wanted) {
    job** link = &open_;
    while (*link != wanted) link = &(*link)->next;
    return link;
  }

  void grow(unsigned wanted) {
    if (workers_ >= wanted) return;
    // Threads inherit the mask, and the program's signals belong to its own threads.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    try {
      for (; workers_ < wanted; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // With fewer threads, the caller takes more turns.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return open_ != nullptr; });
      take_turn(*open_, lock);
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
  unsigned workers_ = 0;
};

/// Never destroyed, since its threads outlive main. A forked child has none of those threads and
/// may find the mutex locked, so it builds a new pool over the old one.
thread_pool& shared_pool() noexcept {
  alignas(thread_pool) static std::byte storage[sizeof(thread_pool)];
  static thread_pool* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (storage) thread_pool; });
    return new (storage) thread_pool;
  }();
  return *pool;
}

// Built at load, so that no fork can happen half-way through building it.
[[maybe_unused]] const thread_pool& pool_at_load = shared_pool();

}  // namespace

unsigned available_threads() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

unsigned threads_for(std::size_t bytes, unsigned limit) {
  const std::size_t useful = bytes / least_bytes_per_thread;
  if (useful < 2) return 1;
  return static_cast<unsigned>(std::min<std::size_t>(useful, limit ? limit : available_threads()));
}

void run_parallel(unsigned threads, function_ref<void(unsigned)> task) {
  if (threads == 1) return task(0);
  shared_pool().run(threads, task);
}

void run_chunks(unsigned threads, std::size_t count, std::size_t chunk,
                function_ref<void(std::size_t, std::size_t)> task) {
  if (count == 0) return;
  std::atomic<std::size_t> next = 0;
  const std::size_t chunks = (count - 1) / chunk + 1;
  run_parallel(static_cast<unsigned>(std::min<std::size_t>(threads, chunks)), [&](unsigned) {
    try {
      for (std::size_t first = 0; (first = next.fetch_add(chunk)) < count;)
        task(first, std::min(chunk, count - first));
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace interlane::detail
