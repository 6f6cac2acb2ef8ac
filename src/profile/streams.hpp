#pragma once

// A launch's requests, sorted by array and by order. A *stream* is all that go to one array in one
// order: a kernel may take its own record in order, and its neighbours' from a cluster.

#include <set>

#include "interlane/advise/kernel_pattern.hpp"
#include "profile/arrays.hpp"

namespace interlane::detail {

struct stream_request {
  const traced_instruction* instruction;
  std::vector<std::uint64_t> offsets;  ///< Of the lanes that took part, from the array's start.
  double weight;                       ///< The executions that it stands for.
  /// How often the warp has gone from a store to a load. Loads cannot pass such a store, since
  /// they might read what it wrote.
  std::uint32_t round = 0;
};

struct stream_warp {
  std::uint64_t block;
  std::vector<stream_request> requests = {};
};

/// Some bytes of a record.
struct byte_span {
  std::uint64_t offset;
  std::uint64_t size;

  friend auto operator<=>(const byte_span&, const byte_span&) = default;
};

struct access_stream {
  std::size_t array = 0;
  access_order order = access_order::linear;
  std::uint64_t stride = 1;  ///< In records, for `strided`.
  std::vector<stream_warp> warps = {};
  std::set<byte_span> read = {};
  std::set<byte_span> written = {};
  std::set<const traced_instruction*> instructions = {};
  double visits = 0;   ///< Of a thread that makes any.
  double records = 0;  ///< From the first that it touches to the last.
  double spread = 0;   ///< The records among which a warp's lanes pick.
  /// The share of its visits to records that another sampled block visits too.
  double shared_share = 0;
  double bytes = 0;  ///< That the sampled requests use, with their weights.
};

std::vector<access_stream> streams_of(const traced_launch& launch,
                                      std::span<const found_array> arrays);

/// How many lanes visit a record in these requests: the most that take any one field.
double count_visits(std::span<const stream_request* const> requests, std::uint64_t record_bytes,
                    bool weighted);

/// The parts of a request that are used, from its address.
std::vector<byte_span> used_spans(const traced_instruction& instruction);

}  // namespace interlane::detail
