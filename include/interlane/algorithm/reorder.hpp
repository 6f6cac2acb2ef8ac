#pragma once

// Puts records in another order. algorithm/typed.hpp has the same for typed records.
//
// Indices, keys and offsets are views of a record with one leaf, such as
// `records.select({"cell"})`, on either device. Bad ones throw argument_error before anything is
// written. On the GPU each call waits for the stream to check them, and returns with the move of
// the records queued.

#include <cstddef>
#include <span>
#include <vector>

#include "interlane/convert/convert.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// `to[i] = from[indices[i]]`, with fields matched as by convert(). The two may overlap. If they
/// lie on different devices, only the records that are taken cross the bus.
void gather(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
            const convert_options& options = {});

/// The same from records that lie in several batches, without joining those.
void gather(std::span<const dynamic_view> batches, const dynamic_view& indices,
            const dynamic_view& to, const convert_options& options = {});

/// `to[indices[i]] = from[i]` likewise, on one device. No index may come twice.
void scatter(const dynamic_view& from, const dynamic_view& indices, const dynamic_view& to,
             const convert_options& options = {});

/// Sorts the records where they are by ascending key, keeping equal ones in order. -0 equals 0, and
/// NaNs come last. The keys are sorted too, unless they are read-only.
void sort_by_key(const dynamic_view& keys, const dynamic_view& records,
                 const convert_options& options = {});

/// The same for integer keys below `bins`. Returns `bins + 1` offsets: bin `b` is the records from
/// `offsets[b]` up to `offsets[b + 1]`.
std::vector<std::size_t> bin_by_key(const dynamic_view& keys, const dynamic_view& records,
                                    std::size_t bins, const convert_options& options = {});

/// The same into integers of 32 or 64 bits, which may be on the GPU. There is one bin fewer than
/// offsets.
void bin_by_key(const dynamic_view& keys, const dynamic_view& records, const dynamic_view& offsets,
                const convert_options& options = {});

}  // namespace interlane
