#pragma once

// The collector runs inside the user's program, and so links neither our library nor fmt. No
// exception leaves it, and what it allocates lasts as long as the process.

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "profile/collector/protocol.hpp"

namespace interlane::detail {

/// One of NVIDIA's libraries.
class nvidia_library {
 public:
  explicit nvidia_library(const char* path) : handle_(dlopen(path, RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(std::string("cannot load ") + dlerror());
  }

  template <class Pointer>
  Pointer find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw std::runtime_error(std::string("cannot load ") + dlerror());
    return reinterpret_cast<Pointer>(symbol);
  }

  /// Throws unless the function returns 0, which is success in both libraries.
  template <class Pointer, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const auto status = static_cast<int>(find<Pointer>(name)(arguments...)); status != 0)
      throw std::runtime_error(std::string(name) + " gave error " + std::to_string(status));
  }

 private:
  void* handle_;
};

/// This process's file of some kind, like `times.PID`.
inline std::filesystem::path own_file(const std::filesystem::path& folder,
                                      const std::string& kind) {
  return folder / (kind + '.' + std::to_string(getpid()));
}

/// Each reports its own faults.
void start_timing(const std::filesystem::path& folder, const char* cupti);
void start_sampling(const std::filesystem::path& folder, const char* sanitizer);

}  // namespace interlane::detail

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define INTERLANE_CALL(library, function, ...) \
  (library).call<decltype(&::function)>(#function, __VA_ARGS__)
