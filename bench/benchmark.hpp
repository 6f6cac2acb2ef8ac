#pragma once

// Times conversions beside a plain copy of the same bytes, and beside what people write instead.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "interlane/convert/convert.hpp"

namespace interlane::bench {

struct conversion {
  layout from;
  layout to;

  /// The length of a copy that reads and writes as much. Columns lack the padding of structs.
  std::size_t copied_bytes(const schema& record, std::size_t count) const {
    return std::min(count * record.size(),
                    (from.size_bytes(record, count) + to.size_bytes(record, count)) / 2);
  }
};

struct subject {
  std::string name;
  schema record;
  std::size_t count = 0;  ///< If not 0, it is used instead of the settings' `bytes`.
  std::vector<conversion> conversions = {};
};

struct settings {
  std::vector<subject> subjects;
  std::size_t bytes = 0;
  std::size_t count = 0;  ///< If not 0, it is used for every subject.
  unsigned threads = 1;   ///< 0 for every core.

  unsigned thread_count() const;
  std::string describe_threads() const;

  /// From `bytes`, a count that is no multiple of a tile or a vector.
  std::size_t count_for(const subject& each) const;
};

/// One conversion of one record. Its result has been checked.
struct cell {
  std::string subject;
  std::string from;
  std::string to;
  std::size_t count;
  std::size_t bytes;
  /// The median time of each contender: the plain copy, interlane, then the others that can do it.
  std::vector<std::optional<double>> seconds;
};

struct benchmark {
  std::string hardware;
  std::vector<std::string> contenders;
  /// Calls its argument with each cell as it is finished.
  std::function<void(const std::function<void(const cell&)>&)> run;
};

/// abc, xyzrgb, particle, mixed, lidar, pair6, wide16 and splat.
std::vector<subject> suite_subjects();

/// Twelve records of 5 bytes to a kilobyte, packed or aligned, of mixed types and arrays.
std::vector<subject> generated_subjects(std::uint32_t seed);

/// The suite's five, the first from `aos`. A record of too many leaves for `soa` goes between `aos`
/// and its default layout instead.
std::vector<conversion> usual_conversions(const schema& record);

benchmark on_cpu(const settings& asked);
/// These two throw device_error if CUDA cannot be used.
benchmark on_gpu(const settings& asked);
/// Each conversion goes from ordinary host memory to the GPU, and then the other way.
benchmark across_the_bus(const settings& asked);

}  // namespace interlane::bench
