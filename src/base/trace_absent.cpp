#include "base/trace.hpp"

namespace interlane::detail {

trace_range::trace_range(const char* /*name*/) {}

trace_range::~trace_range() = default;

}  // namespace interlane::detail
