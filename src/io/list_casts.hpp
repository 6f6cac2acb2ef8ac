#pragma once

// A selection's default type also applies to the values of lists, such as those of a LIBSVM file.

#include <memory>
#include <vector>

#include "interlane/record/selection.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// The list as it is with these defaults.
list_info cast_list(const list_info& stored, const selection_defaults& defaults);

/// Casts the values of a reader's `lists` as they are taken. A value_error has the index of the
/// record in its batch.
std::unique_ptr<table_reader> casting_lists(std::unique_ptr<table_reader> stored,
                                            const std::vector<list_info>& lists,
                                            const selection_defaults& defaults);

}  // namespace interlane::detail
