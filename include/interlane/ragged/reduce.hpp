#pragma once

// A reduction over one list of each packed record. reduce_cuda.cuh has the one for the GPU.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>

#include "interlane/algorithm/for_each.hpp"
#include "interlane/ragged/view.hpp"

namespace interlane {
namespace detail {

/// What reduce_each() does, for either processor.
template <auto List, class T, class Result, class Term, class Combine>
struct reduction {
  static constexpr std::size_t offset = offset_of<T, List>;
  static_assert(list_member<field_type<T, offset>>, "interlane: this member is no list");
  static constexpr std::size_t item_size = sizeof(item_of<field_type<T, offset>>);

  INTERLANE_DETAIL_INLINE const packed_parts& parts() const {
    return packed_access::parts(records);
  }
  INTERLANE_DETAIL_INLINE std::uint32_t list_number() const {
    return packed_access::places(records).of[field_number<T, offset>];
  }
  INTERLANE_DETAIL_INLINE lane_access<T> lane(std::size_t tile, std::size_t number) const {
    return {parts(), packed_access::places(records), {parts().tiles, 0}, tile, number};
  }
  INTERLANE_DETAIL_INLINE static std::uint32_t length(const lane_access<T>& at) {
    return static_cast<std::uint32_t>(at.template member<offset>().refer().size());
  }

  packed_view<T> records;
  Result* results;
  Result identity;
  Term term;
  Combine combine;
};

/// Row by row while every lane has items, which the compiler can vectorise, then lane by lane.
template <std::size_t Lanes, class Result, class Job>
void reduce_lanes(const Job& job, std::size_t first_slot, std::size_t count) {
  using reference = typename decltype(job.records)::reference;
  const std::size_t tile = first_slot >> job.parts().lane_bits;
  const std::size_t first = first_slot & (job.parts().lanes - 1);
  std::uint32_t shortest = count == Lanes ? UINT32_MAX : 0;
  value_room<Result> sums[Lanes];
  for (std::size_t l = 0; l < count; ++l) {
    shortest = std::min(shortest, job.length(job.lane(tile, first + l)));
    std::construct_at(&sums[l].value, job.identity);
  }
  for (std::size_t j = 0; j < shortest; ++j) {
    for (std::size_t l = 0; l < Lanes; ++l) {
      const reference one(job.lane(tile, first + l));
      sums[l].value = job.combine(sums[l].value, job.term(one, j));
    }
  }
  for (std::size_t l = 0; l < count; ++l) {
    const auto at = job.lane(tile, first + l);
    const reference one(at);
    Result sum = sums[l].value;
    for (std::size_t j = shortest, end = job.length(at); j < end; ++j)
      sum = job.combine(sum, job.term(one, j));
    job.results[job.parts().index_at(first_slot + l)] = sum;
  }
}

}  // namespace detail

/// For each record, combines `term(record, j)` over every `j` of its list `List`, and puts that in
/// `results[record.index()]`. `combine` must be associative and commutative, `identity` must change
/// nothing that it is combined with, and `term` must be free of side effects. The records are on
/// the host; see reduce_each_on_gpu().
template <auto List, class T, class Result, class Term, class Combine = std::plus<>>
void reduce_each(const packed_view<T>& records, Result* results,
                 const std::type_identity_t<Result>& identity, Term term, Combine combine = {},
                 const for_each_options& options = {}) {
  static_assert(copies_as_bytes<Result>, "interlane: the result cannot be copied as bytes");
  using job_type = detail::reduction<List, T, Result, Term, Combine>;
  const job_type job{records, results, identity, term, combine};
  detail::require(records.empty() || job.parts().where == device::cpu,
                  "these packed records are on the GPU; use reduce_each_on_gpu");
  const detail::slice_task task = [](const void* context, std::size_t first, std::size_t count) {
    const job_type own = *static_cast<const job_type*>(context);
    const std::size_t end = first + count;
    if (own.parts().lanes >= 32) {
      for (; first < end; first += 32)
        detail::reduce_lanes<32, Result>(own, first, std::min<std::size_t>(32, end - first));
    } else {
      for (; first < end; first += 8)
        detail::reduce_lanes<8, Result>(own, first, std::min<std::size_t>(8, end - first));
    }
  };
  detail::for_each_slice(records.size(), records.lanes(), options.threads, task, &job);
}

}  // namespace interlane
