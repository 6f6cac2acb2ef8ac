#include "profile/tools.hpp"

#include <glob.h>

#include "advise/gpu.hpp"
#include "advise/places.hpp"
#include "base/fail.hpp"
#include "profile/found.hpp"

namespace interlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* collector_file = "libinterlane_collector.so";

/// The last by name, and so the newest, of the files that match `pattern` under `folder`.
fs::path last_match(const fs::path& folder, const fs::path& pattern) {
  if (folder.empty()) return {};
  std::string literal;
  for (const char symbol : folder.string())
    literal += symbol == '/' ? "/" : std::string{'\\', symbol};
  glob_t found{};
  fs::path last;
  if (glob((literal / pattern).c_str(), 0, nullptr, &found) == 0)
    last = fs::absolute(found.gl_pathv[found.gl_pathc - 1]);
  globfree(&found);
  return last;
}

fs::path find_collector() {
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  // All but the first are for a static library, which is part of some program.
  for (const fs::path& folder : {own_folder(), program, program / INTERLANE_WAY_TO_LIBRARIES,
                                 fs::path(INTERLANE_INSTALLED_LIBRARY_FOLDER)}) {
    if (fs::path found = last_match(folder, collector_file); !found.empty()) return found;
  }
  fail<device_error>("cannot find {}, which belongs beside interlane's library; install again",
                     collector_file);
}

}  // namespace

fs::path find_nvidia_library(const std::string& file, const fs::path& headers) {
  std::vector<std::pair<fs::path, const char*>> places;
  const auto add_toolkit = [&](const fs::path& top) {
    for (const char* way : {"compute-sanitizer", "extras/CUPTI/lib64", "lib64", "lib"})
      places.emplace_back(top, way);
  };
  for (const fs::path& folder : listed_folders("LD_LIBRARY_PATH")) places.emplace_back(folder, ".");
  for (const fs::path& top : chosen_toolkits()) add_toolkit(top);
  // The wheels beside our own, and those of each Python on the PATH.
  places.emplace_back(own_folder(), "../nvidia/*/lib");
  for (const fs::path& folder : listed_folders("PATH"))
    places.emplace_back(folder, "../lib/python3*/*-packages/nvidia/*/lib");
  places.emplace_back(headers, "..");
  add_toolkit(headers.parent_path());
  add_toolkit(usual_toolkit);
  // Debian's.
  places.emplace_back("/usr/lib", "*-linux-gnu");
  places.emplace_back("/usr/lib", "nvidia-cuda-toolkit/compute-sanitizer");
  for (const auto& [folder, way] : places) {
    if (fs::path found = last_match(folder, fs::path(way) / file); !found.empty()) return found;
  }
  return {};
}

tracing_tools find_tools() {
  tracing_tools tools;
  try {
    tools.gpu = gpu_name();
  } catch (const device_error& fault) {
    fail<device_error>(
        "profiling needs an NVIDIA GPU, but {}; profile with --save where there is one, and read "
        "that trace anywhere with advise --trace",
        fault.what());
  }
  if (std::string_view(INTERLANE_SANITIZER_INCLUDE).empty()) {
    fail<device_error>(
        "this interlane was built without the headers of NVIDIA's Sanitizer API or of CUPTI, and "
        "so cannot profile; pip install nvidia-cuda-sanitizer-api nvidia-cuda-cupti in a virtual "
        "environment, and build again while that is active");
  }
  tools.collector = find_collector();
  const auto require = [](const char* file, const char* headers, const char* name,
                          const char* wheel) {
    fs::path found = find_nvidia_library(file, headers);
    if (found.empty()) {
      fail<device_error>(
          "profiling needs NVIDIA's {}; set CUDA_HOME to a toolkit that has it, or pip install {}",
          name, wheel);
    }
    return found;
  };
  tools.sanitizer =
      require("libsanitizer-public.so", INTERLANE_SANITIZER_INCLUDE,
              "Sanitizer library, libsanitizer-public.so", "nvidia-cuda-sanitizer-api");
  tools.cupti = require("libcupti.so.[1-9][0-9]", INTERLANE_CUPTI_INCLUDE, "CUPTI, libcupti.so",
                        "nvidia-cuda-cupti");
  return tools;
}

}  // namespace interlane::detail
