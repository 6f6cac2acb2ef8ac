#pragma once

#include <string>

#include "interlane/advise/header.hpp"

namespace interlane::detail {

/// The arguments of record_from_header().
struct header_query : header_options {
  std::string path;
  std::string type;
};

}  // namespace interlane::detail
