#pragma once

// Conversion within one block, for records that fill most of memory.

#include <cstddef>
#include <span>

#include "interlane/container/buffer.hpp"
#include "interlane/container/dynamic_vector.hpp"
#include "interlane/convert/convert.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// Changes the layout of `count` records in a block that is large enough for either, and returns
/// their new view. It borrows 2% of their size, or 16 MB if that is more. If the block is too small
/// or that memory is lacking, it throws and changes nothing. Work on the GPU is queued on the
/// stream.
dynamic_view convert_in_place(const schema& record, const layout& from, const layout& to,
                              std::span<std::byte> block, std::size_t count,
                              device where = device::cpu, const convert_options& options = {});

/// The same for a dynamic_vector, whose views it invalidates. If the new layout outgrows the
/// allocation, up to 16 MB of records move to a new one, and more are refused.
void convert_in_place(dynamic_vector& records, const layout& to,
                      const convert_options& options = {});

/// The same for the `count` records that a buffer holds, which move or are refused likewise. The
/// unused lanes of their last tiles become zero. Returns their new view.
dynamic_view convert_in_place(buffer& memory, const arrangement& from, const arrangement& to,
                              std::size_t count, const convert_options& options = {});

}  // namespace interlane
