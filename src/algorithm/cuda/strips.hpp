#pragma once

// Cuts routes into the strips that the kernels move.

#include <cstddef>
#include <functional>

#include "algorithm/cuda/kernels.hpp"
#include "convert/routes.hpp"
#include "view/storage.hpp"

namespace interlane::detail::cuda {

/// Whether a route is too long for strips, which would take a launch for each few hundred bytes.
/// The functions below leave such routes out, or refuse them.
inline bool is_span(const route& path) { return path.size >= 2048; }

/// Fills in the rows and both sides of `work` for each pass that the routes take, and calls
/// `launch`.
void for_each_pass(const routing& routes, const records& from, const records& to,
                   indexed_move& work, const std::function<void()>& launch);

/// Fills in the rows and the records of `work`. Returns false if they would not fit one pass.
bool describe_whole(const routing& routes, const records& all, compaction& work);

}  // namespace interlane::detail::cuda
