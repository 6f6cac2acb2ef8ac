#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "interlane/algorithm/arguments.hpp"

namespace interlane {

namespace detail {
struct halo_state;
}

namespace mpi {

/// Which records other ranks keep copies of. A rank's own records come first in its container, and
/// then its ghosts: rank 0's first, and each rank's in the order that it listed them.
///
/// Every rank of the communicator, which must outlive the plan, makes each call. Errors are as
/// migrate()'s. A plan is immutable and cheap to copy, and serves any schema, layout and device.
class halo {
 public:
  /// Of this rank's `owned` records, `indices[i]` has a ghost on rank `ranks[i]`.
  halo(std::size_t owned, const dynamic_view& indices, const dynamic_view& ranks, MPI_Comm comm,
       const convert_options& options = {});

  /// Plain arrays must be on the host.
  template <detail::any_numbers Indices, detail::any_numbers Ranks>
    requires(!detail::all_dynamic<const Indices, const Ranks>)
  halo(std::size_t owned, const Indices& indices, const Ranks& ranks, MPI_Comm comm,
       const convert_options& options = {})
      : halo(owned, detail::describe_numbers(indices, device::cpu),
             detail::describe_numbers(ranks, device::cpu), comm, options) {}

  // There is no move, so that every plan can run.
  halo(const halo&) = default;
  halo& operator=(const halo&) = default;

  std::size_t owned_count() const noexcept;
  std::size_t ghost_count() const noexcept;

  /// Copies these top-level fields from their owners to the ghosts, or all if none is named. There
  /// must be `owned_count() + ghost_count()` records.
  void refresh(const dynamic_view& records, const std::vector<std::string>& fields = {},
               const convert_options& options = {}) const;

  template <detail::typed_records Records>
  void refresh(Records&& records, const std::vector<std::string>& fields = {},
               const convert_options& options = {}) const {
    const auto work = [&](const convert_options& chosen) {
      refresh(as_dynamic(records), fields, chosen);
    };
    detail::in_order_of(options, work, records);
  }

 private:
  std::shared_ptr<const detail::halo_state> state_;
};

}  // namespace mpi
}  // namespace interlane
