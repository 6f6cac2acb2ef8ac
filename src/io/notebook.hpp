#pragma once

#include <mutex>
#include <string>
#include <vector>

namespace interlane::detail {

/// Sentences that tell the user what a call left out, made up or read in spite of a fault. Any
/// thread may add one. Repeats are dropped, and a damaged file cannot make the list long.
class notebook {
 public:
  void add(std::string note);
  std::vector<std::string> notes() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> notes_;
};

}  // namespace interlane::detail
