#pragma once

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/fail.hpp"

namespace interlane::detail {

/// A library that is loaded on first use and for good, so that programs which never need it start
/// fast, and start where it is missing.
template <class Error>
class shared_library {
 public:
  /// Takes the first of `paths` that loads. `remedy` ends the error if none does.
  shared_library(const std::vector<std::string>& paths, std::string_view remedy) {
    std::string cause;
    for (const std::string& path : paths) {
      handle_ = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (cause.empty()) cause = dlerror();
    }
    fail<Error>("cannot load {}; {}", cause, remedy);
  }

  template <class Pointer>
  Pointer find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) fail<Error>("cannot load {}", dlerror());
    return reinterpret_cast<Pointer>(symbol);
  }

  /// Null if the library lacks it.
  template <class Pointer>
  Pointer find_if_present(const char* name) const {
    return reinterpret_cast<Pointer>(dlsym(handle_, name));
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace interlane::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
/// A member of a struct with a `library`: the pointer to one of its functions.
#define INTERLANE_LOADED(member, function) \
  decltype(&::function) member = library.find<decltype(&::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)
