#pragma once

// Records travel as rows, in rounds. In each, a rank sends a piece to every rank that it still owes
// any, and receives likewise. So no message nears 2 GiB, and the buffers stay small.

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "algorithm/operands.hpp"
#include "mpi/staging.hpp"
#include "mpi/team.hpp"

namespace interlane::detail {

/// Where each rank's part starts, and then the total.
struct rank_parts {
  std::vector<std::size_t> sent;
  std::vector<std::size_t> received;
};

class exchange {
 public:
  /// Obtains the buffers, and talks to no one. `rows` have row_geometry(), and are in rank order.
  exchange(const team& ranks, const dynamic_view& rows, const rank_parts& parts,
           const processor& on);

  /// Sends the rows after `prepare` has said where those that arrive go. If any rank fails, all
  /// throw.
  void run(const std::function<dynamic_view()>& prepare);

 private:
  /// The records that go to one rank, or come from it.
  struct stream {
    int rank;
    std::size_t first;
    std::size_t count;
    std::size_t slot;  ///< Where its pieces lie in a buffer, in records.
  };

  std::size_t list_streams(const std::vector<std::size_t>& offsets, std::vector<stream>& streams);

  const team& team_;
  const processor& on_;
  dynamic_view rows_;
  dynamic_view own_rows_;
  std::size_t own_first_;
  std::size_t row_bytes_;
  std::size_t piece_records_;
  std::vector<stream> sends_;
  std::vector<stream> receives_;
  std::vector<MPI_Request> requests_;
  held_records inbox_;
  staging_lease staging_;  ///< For records on a GPU: the inbox, and then the outbox.
  std::byte* outbox_ = nullptr;
};

}  // namespace interlane::detail
