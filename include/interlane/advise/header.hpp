#pragma once

// The record of a struct in a C++ or CUDA file. libclang reads it, and is loaded on first use.

#include <filesystem>
#include <string>
#include <vector>

#include "interlane/record/schema.hpp"

namespace interlane {

/// How record_from_header() compiles the file.
struct header_options {
  std::vector<std::string> include_folders = {};
  std::vector<std::string> macros = {};  ///< `NAME` or `NAME=VALUE`.
  bool host_only = false;                ///< Read it as a host compiler does, and not as nvcc.
};

/// What record_from_header() found.
struct header_record {
  schema record;
  /// The lines like `INTERLANE_RECORD(vec3, x, y, z);` that the header lacks, and with which
  /// `schema_of` would give this record. Inner structs come first.
  std::vector<std::string> missing_lines = {};
};

/// The record of a type such as `sim::Particle`, with the compiler's offsets and padding. Throws
/// argument_error if `type` cannot be a type's name, file_error if the file does not compile or the
/// type is no record, and error without libclang.
header_record record_from_header(const std::filesystem::path& path, const std::string& type,
                                 const header_options& options = {});

}  // namespace interlane
