#pragma once

// Packing interleaves variable-length records into tiles, as docs/ragged.md specifies: each record
// has a lane, a row is one 4-byte word of every lane, and a section is the rows of the fixed fields
// or of one list. A section is as long as its longest lane, so records of like length are put
// together. The CPU's packer and the GPU's take the same four steps, and give the same bytes:
//
//   1. Survey: measure and check every list, and choose the sort window (window.hpp).
//   2. Sort the records of each window by their key, from the largest down.
//   3. Size each tile's sections. A prefix sum of the sizes gives their places.
//   4. Interleave: copy each record's fields and lists into its lane, and pad with zeros.
//
//   key     The number of words in all of a record's lists.
//   window  Consecutive records that are sorted among themselves.
//   index   A record's position in the source.
//   slot    Its position once packed: tile * lanes + lane.
//
// Each packer fills a packed_state on which describe() has been called.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ragged/csr.hpp"
#include "ragged/state.hpp"

namespace interlane::detail {

/// `places` has each member's offset in a lane, or its list's number, and is passed to the source.
void pack_on_cpu(packed_state& packed, const record_source& source, const std::uint32_t* places,
                 const pack_options& options);

void pack_on_cpu(packed_state& packed, const std::vector<csr_arrays>& lists,
                 const field_array& fields, const pack_options& options);

void pack_on_gpu(packed_state& packed, const std::vector<csr_arrays>& lists,
                 const field_array& fields, const pack_options& options);

/// Such lists have the same lengths, which a packer then reads once.
inline bool same_offsets(const csr_arrays& a, const csr_arrays& b) {
  return a.offsets == b.offsets && a.offset_type == b.offset_type;
}

/// Throws argument_error for a record whose offsets are not in order within the values.
[[noreturn]] void fail_offsets(const list_info& list, const csr_arrays& arrays, std::size_t index,
                               offset_pair run);

void assign_csr(packed_state& packed, const csr_view& source, const pack_options& options);

}  // namespace interlane::detail
