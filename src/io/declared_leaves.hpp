#pragma once

// The leaves of a record as its text declares them: an array counts once, so these cost as much as
// the fields. Each is known by its *path*, such as `pos.x`, which has no indices.

#include <string>

#include "interlane/base/function_ref.hpp"
#include "interlane/record/schema.hpp"

namespace interlane::detail {

void for_each_declared_leaf(const schema& record,
                            function_ref<void(const std::string& path, const leaf_type&)> visit);

/// The same placement with other types, which must keep their sizes and alignments.
schema with_leaf_types(const schema& record,
                       function_ref<void(const std::string& path, leaf_type&)> change);

/// `m[1].t` gives `m.t`. A part that was selected from an array has the index in its field's name.
std::string without_indices(std::string name);

}  // namespace interlane::detail
