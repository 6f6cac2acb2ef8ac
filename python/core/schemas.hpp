#pragma once

#include "layout/geometry.hpp"

namespace interlane::python {

/// A schema in a layout.
struct arrangement {
  detail::shared_geometry shape;
};

}  // namespace interlane::python
