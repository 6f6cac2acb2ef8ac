#pragma once

#include <string>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane::detail {

struct header_query {
  std::string path;
  std::string type;  ///< Like `sim::Particle`.
  std::vector<std::string> include_folders = {};
  std::vector<std::string> macros = {};  ///< `NAME` or `NAME=VALUE`.
  bool host_only = false;                ///< Read it as a host compiler does, and not as nvcc.
};

struct header_record {
  schema record;
  /// The lines like `INTERLANE_RECORD(vec3, x, y, z);` that the header lacks, and with which
  /// `schema_of` would give this record. Inner structs come first.
  std::vector<std::string> missing_lines = {};
};

/// The record that a C++ or CUDA file declares, with the compiler's offsets and padding. Throws
/// file_error if the file does not compile or the type is no record, and error without libclang.
header_record read_header(const header_query& query);

}  // namespace interlane::detail
