#pragma once

// What L2 still holds when a call begins. That depends on the bytes that have passed through it
// since the same lines were last used, by this kernel or by another.

#include <map>

#include "advise/workload.hpp"
#include "profile/streams.hpp"

namespace interlane::detail {

/// The bytes of L2 that a call fills with one array, by *stripe*: one line of each tile of a group.
using cache_claim = std::map<std::pair<std::size_t, std::size_t>, double>;

/// Of each array that a call uses.
using call_claims = std::vector<std::pair<std::size_t, const cache_claim*>>;

/// Adds a stream whose lines take `bytes` in all.
void add_claim(cache_claim& claim, const access_stream& stream, const geometry& shape,
               double bytes);

struct reuse {
  double share;     ///< Of an array's lines.
  double distance;  ///< The bytes since their last use.
};

/// For each array in `own`, shares that add up to 1. `earlier` are the calls since the last that
/// was like this one, the latest first.
std::map<std::size_t, std::vector<reuse>> reuses_of(const call_claims& own,
                                                    std::span<const call_claims> earlier);

/// The kernels that run between most calls of one, the latest first. They are taken to keep the
/// order of their first calls.
std::vector<std::size_t> kernels_between(std::span<const traced_kernel> kernels, std::size_t own);

}  // namespace interlane::detail
