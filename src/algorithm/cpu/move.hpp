#pragma once

#include <cstddef>

#include "algorithm/cpu/numbers.hpp"
#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

/// `to[targets[i]] = from[sources[i]]` for one batch, a route at a time. Each route goes through
/// the records in order, so they may also move forward within one view.
void move_batch(const routing& routes, const records& from, const number_batch& sources,
                const records& to, const number_batch& targets, std::size_t count);

/// How many records of a batch stay in the cache from the first route to the last.
std::size_t batch_records(const routing& routes);

/// The same for records `first` to `first + count` of two lists.
void move_listed(const routing& routes, const records& from, const number_list& from_indices,
                 const records& to, const number_list& to_indices, std::size_t first,
                 std::size_t count);

}  // namespace interlane::detail::cpu
