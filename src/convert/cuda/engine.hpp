#pragma once

#include <cstddef>
#include <optional>

#include "convert/cuda/schedule.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cuda {

/// Converts between two geometries in memory that a kernel can reach.
class engine {
 public:
  explicit engine(routing routes);

  /// Only launches: it allocates nothing and waits for nothing.
  void run(launcher& kernels, const records& from, const records& to, std::size_t count) const;

  /// Whether source and destination may be the same whole tiles: each block of a launch then reads
  /// all of its bytes before it writes any.
  bool works_in_place() const;

 private:
  routing routes_;
  schedule any_range_;
  std::optional<schedule> whole_tiles_;  ///< If staging narrow tiles makes a difference.
};

}  // namespace interlane::detail::cuda
