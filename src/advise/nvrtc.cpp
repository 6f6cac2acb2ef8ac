#include "advise/nvrtc.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "advise/found.hpp"
#include "base/shared_library.hpp"

namespace interlane::detail {
namespace {

// NVRTC is a package of its own, so a toolkit may lack its header.
using nvrtc_program = void*;

struct nvrtc {
  std::string name = fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000);
  shared_library<device_error> library{
      {name, INTERLANE_CUDA_LIBRARY_FOLDER "/" + name},
      "measuring needs NVRTC, so install it or add its folder to LD_LIBRARY_PATH"};

  template <class... Arguments>
  int call(const char* function, Arguments... arguments) const {
    return library.find<int (*)(Arguments...)>(function)(arguments...);
  }

  /// `part` is `CUBIN`, `PTX` or `ProgramLog`.
  std::string get(nvrtc_program program, std::string_view part) const {
    std::size_t size = 0;
    call(fmt::format("nvrtcGet{}Size", part).c_str(), program, &size);
    std::string bytes(size, '\0');
    call(fmt::format("nvrtcGet{}", part).c_str(), program, bytes.data());
    return bytes;
  }

  int newest_target_up_to(int capability) const {
    int count = 0;
    call("nvrtcGetNumSupportedArchs", &count);
    std::vector<int> targets(count);
    call("nvrtcGetSupportedArchs", targets.data());
    std::erase_if(targets, [&](int target) { return target > capability; });
    if (targets.empty()) fail<device_error>("{} cannot compile for sm_{}", name, capability);
    return *std::max_element(targets.begin(), targets.end());
  }
};

}  // namespace

std::string compile_cuda(const std::string& source, int capability) {
  static const nvrtc loaded;
  // For a GPU that is newer than NVRTC, the driver finishes the job.
  const int target = loaded.newest_target_up_to(capability);
  const bool exact = target == capability;
  const std::string option = fmt::format("-arch={}_{}", exact ? "sm" : "compute", target);
  const char* const options[] = {option.c_str()};
  const char* const* no_headers = nullptr;

  nvrtc_program program = nullptr;
  if (loaded.call("nvrtcCreateProgram", &program, source.c_str(), "trials.cu", 0, no_headers,
                  no_headers) != 0) {
    fail<device_error>("NVRTC cannot make a program");
  }
  const auto destroy = [](nvrtc_program made) { loaded.call("nvrtcDestroyProgram", &made); };
  const std::unique_ptr<void, decltype(destroy)> owner(program, destroy);
  if (loaded.call("nvrtcCompileProgram", program, 1, &options[0]) != 0) {
    const std::string log = loaded.get(program, "ProgramLog");
    fail<device_error>("NVRTC cannot compile a kernel: {}", log.substr(0, log.find('\0')));
  }
  return loaded.get(program, exact ? "CUBIN" : "PTX");
}

}  // namespace interlane::detail
