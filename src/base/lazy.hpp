#pragma once

#include <atomic>
#include <memory>

namespace interlane::detail {

/// A value that is made on first use. Threads that race may each make one, and all get the first.
/// It takes no lock, so a fork cannot leave it locked.
template <class T>
class lazy {
 public:
  lazy() = default;
  lazy(lazy&& other) noexcept : value_(other.value_.exchange(nullptr)) {}
  lazy& operator=(const lazy&) = delete;
  ~lazy() { delete value_.load(); }

  template <class Make>
  const T& get(const Make& make) const {
    const T* current = value_.load(std::memory_order_acquire);
    if (current) return *current;
    std::unique_ptr<const T> made(new const T(make()));  // T need not be movable.
    return value_.compare_exchange_strong(current, made.get()) ? *made.release() : *current;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace interlane::detail
