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
};

/// The record that a C++ header declares, with the offsets and padding that clang gives it. Throws
/// file_error if the header does not compile or the type is no record, and error without libclang.
schema read_header(const header_query& query);

}  // namespace interlane::detail
