#pragma once

// Records in host or device memory, as a source and as a sink.

#include <memory>

#include "interlane/device/cuda.hpp"
#include "interlane/io/dataset.hpp"
#include "io/list_arrays.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// Throws argument_error unless a batch has the table's fields and lists, in that order. Their
/// padding and byte order may differ.
void require_same_fields(const table_info& table, const table_info& batch);
/// The same, and then adds its counts to the table's.
void add_batch(table_info& table, const table_info& batch);

/// Reads batches of these sizes one after another. `open` gets the index of one that is not empty.
using batch_opener = std::function<std::unique_ptr<table_reader>(std::size_t)>;
std::unique_ptr<table_reader> read_batches(std::vector<std::size_t> counts, batch_opener open);

/// These borrow the records, and their readers may outlive them. Reads from the GPU are ordered on
/// `stream`. The tables' own metadata is not looked at.
std::unique_ptr<source> memory_source(const std::vector<table_view>& tables,
                                      std::map<std::string, std::string> metadata,
                                      cuda_stream stream);
std::unique_ptr<source> memory_source(const dataset& data, cuda_stream stream);

std::unique_ptr<source> owning_source(dataset data);

/// Writes into an array on any device, and waits until that is done.
array_writer vector_writer(dynamic_vector& array);

/// Tables of the right sizes and layouts, to be filled.
dataset allocate_dataset(const contents& wanted, device where);

/// Fills a dataset that was allocated for `wanted`. It borrows both.
std::unique_ptr<sink> memory_sink(dataset& data, const contents& wanted);

}  // namespace interlane::detail
