#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>

#include "interlane/algorithm/arguments.hpp"
#include "interlane/container/dynamic_vector.hpp"

namespace interlane {
namespace detail {

/// Keeps the first records of a container, and gives a view of `count` that starts with them.
using resizer = std::function<dynamic_view(std::size_t kept, std::size_t count)>;

/// `reserve` may fail. It gives the records as they are, and `resize` follows if no rank has
/// failed.
void migrate_records(const dynamic_view& records, const dynamic_view& ranks, MPI_Comm comm,
                     const room_maker& reserve, const resizer& resize,
                     const convert_options& options);

}  // namespace detail

namespace mpi {

/// Sends record `i` to rank `ranks[i]`, and takes those that arrive. The records that stay come
/// first, then rank 0's, rank 1's and so on, each in the order that they had.
///
/// Every rank of `comm` calls it, with the same schema but any layout, device and count. If one of
/// them has a bad argument or no room for the records, all throw the same error and keep their
/// records. After a failure once they are under way, the records are undefined.
void migrate(dynamic_vector& records, const dynamic_view& ranks, MPI_Comm comm,
             const convert_options& options = {});

template <detail::any_numbers Ranks>
  requires(!detail::all_dynamic<const Ranks>)
void migrate(dynamic_vector& records, const Ranks& ranks, MPI_Comm comm,
             const convert_options& options = {}) {
  mpi::migrate(records, detail::describe_numbers(ranks, records.device()), comm, options);
}

/// The same for a vector, a device_vector or a std::vector.
template <detail::typed_records Records, detail::any_numbers Ranks>
  requires detail::resizable<Records>
void migrate(Records& records, const Ranks& ranks, MPI_Comm comm,
             const convert_options& options = {}) {
  const auto work = [&](const convert_options& chosen) {
    // With some to spare, since the count will be a little different after the next step.
    const auto reserve = [&](std::size_t count) {
      if (count > records.capacity()) records.reserve(count + count / 8);
      detail::follow_new_block(records, chosen.stream);
      return as_dynamic(records);
    };
    const auto resize = [&](std::size_t /*kept*/, std::size_t count) {
      detail::resize_to_overwrite(records, count);
      return as_dynamic(records);
    };
    const dynamic_view all = as_dynamic(records);
    detail::migrate_records(all, detail::describe_numbers(ranks, all.device()), comm, reserve,
                            resize, chosen);
  };
  detail::in_order_of(options, work, records, detail::numbers_beside(ranks, records));
}

}  // namespace mpi
}  // namespace interlane
