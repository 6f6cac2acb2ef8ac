#pragma once

// Each packer fills a state that is already described.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ragged/csr.hpp"
#include "ragged/state.hpp"

namespace interlane::detail {

/// `places` is handed on to the source.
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
