#include "interlane/base/trace.hpp"

#include <nvtx3/nvToolsExt.h>

namespace interlane {
namespace {

/// Null where no tool listens.
nvtxDomainHandle_t trace_domain() {
  static auto* const made = nvtxDomainCreateA("interlane");
  return made;
}

}  // namespace

trace_range::trace_range(const char* name) {
  if (trace_domain() == nullptr) return;
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &range);
}

trace_range::~trace_range() {
  if (trace_domain() != nullptr) nvtxDomainRangePop(trace_domain());
}

}  // namespace interlane
