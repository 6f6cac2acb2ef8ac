#include "advise/places.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>

namespace interlane::detail {

std::filesystem::path own_folder() {
  static const char marker = 0;
  Dl_info found{};
  if (dladdr(&marker, &found) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(found.dli_fname, ignored).parent_path();
}

std::vector<std::filesystem::path> listed_folders(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream list(text != nullptr ? text : "");
  std::vector<std::filesystem::path> folders;
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

std::vector<std::filesystem::path> chosen_toolkits() {
  std::vector<std::filesystem::path> tops;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* top = std::getenv(variable)) tops.emplace_back(top);
  }
  for (const std::filesystem::path& folder : listed_folders("PATH")) {
    std::error_code ignored;
    const std::filesystem::path nvcc = std::filesystem::canonical(folder / "nvcc", ignored);
    if (!nvcc.empty()) tops.push_back(nvcc.parent_path().parent_path());
  }
  return tops;
}

}  // namespace interlane::detail
