#pragma once

#include <cstddef>
#include <span>

#include "algorithm/numbers.hpp"
#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cpu {

/// As processor::distribute(). It is a counting sort that moves the records themselves.
bool distribute_records(const routing& routes, const records& from, const number_list& bins,
                        const records& to, std::span<std::size_t> offsets, unsigned thread_limit);

}  // namespace interlane::detail::cpu
