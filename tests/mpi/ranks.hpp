#pragma once

#include <mpi.h>

#include "interlane/container/dynamic_vector.hpp"
#include "support/samples.hpp"

namespace interlane::test {

/// Each rank can make any rank's data from a seed, and so knows what it must receive.
class on_each_rank : public on_each_device {
 protected:
  on_each_rank() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }

  /// Rank 1 stays on the host, since ranks need not agree on the device.
  device place() const { return rank == 1 ? device::cpu : where; }

  /// Random records, and their values.
  static std::pair<dynamic_vector, record_values> seeded(std::uint64_t seed, const schema& record,
                                                         const layout& rule, std::size_t count,
                                                         device place) {
    std::mt19937_64 own(seed);
    const sample rows(own, record, "aos", count, device::cpu);
    dynamic_vector records(record, rule, count, place);
    convert(rows, records);
    return {std::move(records), rows.values()};
  }

  static std::vector<int> seeded_numbers(std::uint64_t seed, std::size_t count, std::size_t limit) {
    std::mt19937_64 own(seed);
    std::vector<int> numbers(count);
    for (int& number : numbers) number = static_cast<int>(own() % limit);
    return numbers;
  }

  int rank = 0;
  int size = 0;
};

}  // namespace interlane::test
