#include "interlane/base/trace.hpp"

namespace interlane {

trace_range::trace_range(const char* /*name*/) {}

trace_range::~trace_range() = default;

}  // namespace interlane
