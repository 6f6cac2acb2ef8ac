#pragma once

// Where to look for the files that are loaded at run time.

#include <filesystem>
#include <vector>

namespace interlane::detail {

inline constexpr const char* usual_toolkit = "/usr/local/cuda";

/// The folder of the library or program that holds this code, or an empty path.
std::filesystem::path own_folder();

/// Those of an environment variable such as PATH.
std::vector<std::filesystem::path> listed_folders(const char* variable);

/// The top folders of the CUDA toolkits that the user has chosen: by CUDA_HOME, by CUDA_PATH, and
/// by the nvcc on the PATH.
std::vector<std::filesystem::path> chosen_toolkits();

}  // namespace interlane::detail
