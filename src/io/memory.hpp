#pragma once

// Records in host or device memory, as a source and as a sink.

#include <memory>

#include "interlane/device/cuda.hpp"
#include "interlane/io/dataset.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

struct borrowed_table {
  std::string name;
  std::size_t count;
  csr_view arrays;  ///< Its lists are as in list_field, without gaps between their items.
};

/// These borrow the records. Reads from the GPU are ordered on `stream`.
std::unique_ptr<source> memory_source(std::vector<borrowed_table> tables,
                                      std::map<std::string, std::string> metadata,
                                      cuda_stream stream);
std::unique_ptr<source> memory_source(const dataset& data, cuda_stream stream);

std::unique_ptr<source> owning_source(dataset data);

/// Tables of the right sizes and layouts, all zero.
dataset allocate_dataset(const contents& wanted, device where);

/// Fills a dataset that was allocated for `wanted`. It borrows both.
std::unique_ptr<sink> memory_sink(dataset& data, const contents& wanted);

}  // namespace interlane::detail
