#pragma once

// Converts on the CPU along routes that change values. Where each route is an array on both sides,
// it takes them in turn; otherwise it takes a block of records at a time (block_changer.hpp). A
// large destination is streamed as streaming.hpp describes.

#include <cstddef>
#include <optional>
#include <vector>

#include "base/lazy.hpp"
#include "convert/cpu/block_changer.hpp"
#include "convert/pixel_routes.hpp"

namespace interlane::detail::cpu {

/// Each call returns false if a value does not fit. It may then have written any of `to`.
class changer {
 public:
  explicit changer(const routing& routes);

  /// As engine::run(). If it fails for lack of memory, it has written nothing.
  bool run(const records& from, const records& to, std::size_t count, unsigned thread_limit,
           std::size_t whole_count = 0) const;
  bool run_serial(const records& from, const records& to, std::size_t count, stores kind) const;

  /// Writes nothing.
  bool fits(const records& from, std::size_t count, unsigned thread_limit) const;

 private:
  class worker;

  struct pixel_job;

  std::size_t source_bytes_;  ///< Of a record, with its pixels.
  std::size_t result_bytes_;
  routing routes_;  ///< Those without pixels.
  std::vector<pixel_job> pixel_jobs_;
  std::optional<block_plan> loose_;  ///< Nothing if each route is taken alone.
  lazy<block_plan> whole_;           ///< Planned on first use, which small conversions never reach.
};

struct changer::pixel_job {
  pixel_routes inner;
  changer pixels;
};

}  // namespace interlane::detail::cpu
