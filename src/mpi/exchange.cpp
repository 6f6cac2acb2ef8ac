#include "mpi/exchange.hpp"

#include <algorithm>
#include <exception>

#include "device/cuda.hpp"
#include "interlane/base/arithmetic.hpp"

namespace interlane::detail {
namespace {

// Long enough for a network's full speed, and for the conversion engine to write past the cache.
constexpr std::size_t piece_bytes = std::size_t{8} << 20;

}  // namespace

exchange::exchange(const team& ranks, const dynamic_view& rows, const rank_parts& parts,
                   const processor& on)
    : team_(ranks),
      on_(on),
      rows_(rows),
      own_rows_(rows.slice(parts.sent[ranks.rank()],
                           parts.sent[ranks.rank() + 1] - parts.sent[ranks.rank()])),
      own_first_(parts.received[ranks.rank()]),
      row_bytes_(view_access::shape(rows)->group_bytes(0, 1)),
      piece_records_(divide_up(piece_bytes, row_bytes_)),
      inbox_{rows, nullptr} {
  const std::size_t outgoing = list_streams(parts.sent, sends_);
  const std::size_t incoming = list_streams(parts.received, receives_);
  requests_.reserve(sends_.size() + receives_.size());
  if (on.where == device::cuda) {
    staging_ = lease_staging((incoming + outgoing) * row_bytes_);
    std::byte* buffer = staging_->memory.get();
    inbox_.view =
        view_access::make_block(view_access::shape(rows), buffer, incoming, staging_->where);
    outbox_ = buffer + incoming * row_bytes_;
    synchronize(on.options.stream);
  } else {
    inbox_ = borrow_rows(view_access::shape(rows), incoming, on);
  }
}

/// Returns how many records their buffer takes.
std::size_t exchange::list_streams(const std::vector<std::size_t>& offsets,
                                   std::vector<stream>& streams) {
  std::size_t slot = 0;
  // Each rank starts with the one after it, so that they do not all turn to rank 0 at once.
  for (std::size_t distance = 1; distance < team_.size(); ++distance) {
    const std::size_t rank = (team_.rank() + distance) % team_.size();
    const std::size_t count = offsets[rank + 1] - offsets[rank];
    if (count == 0) continue;
    streams.push_back({static_cast<int>(rank), offsets[rank], count, slot});
    slot += std::min(count, piece_records_);
  }
  return slot;
}

void exchange::run(const std::function<dynamic_view()>& prepare) {
  // A GPU may fail at any time. The messages then still flow, so that no other rank hangs.
  std::exception_ptr failure;
  const auto attempt = [&](const auto& work) {
    try {
      if (!failure) work();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  const auto finish_on_gpu = [&] {
    if (on_.where == device::cuda) attempt([&] { synchronize(on_.options.stream); });
  };
  const auto row = [](const dynamic_view& rows, std::size_t i) {
    return view_access::records_of(rows).tile(0, i);
  };
  dynamic_view target = rows_;
  attempt([&] { target = prepare(); });
  finish_on_gpu();
  const bool lands_directly =
      !failure && !staging_ && *view_access::shape(target) == *view_access::shape(rows_);

  for (std::size_t done = 0; !sends_.empty() || !receives_.empty(); done += piece_records_) {
    const auto piece_of = [&](const stream& part) {
      return std::min(piece_records_, part.count - done);
    };
    requests_.clear();
    for (const stream& part : receives_) {
      check_mpi(
          MPI_Irecv(lands_directly ? row(target, part.first + done) : row(inbox_.view, part.slot),
                    static_cast<int>(piece_of(part) * row_bytes_), MPI_BYTE, part.rank, 0,
                    team_.comm(), &requests_.emplace_back()),
          "receive records");
    }
    for (const stream& part : sends_) {
      const std::size_t bytes = piece_of(part) * row_bytes_;
      const std::byte* piece = row(rows_, part.first + done);
      if (staging_) {
        std::byte* staged = outbox_ + part.slot * row_bytes_;
        attempt([&] { copy_and_wait(staged, piece, bytes, on_.options.stream); });
        piece = staged;
      }
      check_mpi(MPI_Isend(piece, static_cast<int>(bytes), MPI_BYTE, part.rank, 0, team_.comm(),
                          &requests_.emplace_back()),
                "send records");
    }
    check_mpi(
        MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
        "exchange records");
    if (!lands_directly) {
      attempt([&] {
        for (const stream& part : receives_) {
          convert(inbox_.view.slice(part.slot, piece_of(part)),
                  target.slice(part.first + done, piece_of(part)), on_.options);
        }
      });
      finish_on_gpu();
    }
    for (std::vector<stream>* streams : {&sends_, &receives_})
      std::erase_if(*streams,
                    [&](const stream& part) { return part.count <= done + piece_records_; });
  }
  // A rank that failed has sent rows that it never packed, so no other may take them for records.
  team_.together([&] {
    if (failure) std::rethrow_exception(failure);
    if (!own_rows_.empty())
      convert(own_rows_, target.slice(own_first_, own_rows_.size()), on_.options);
  });
}

}  // namespace interlane::detail
