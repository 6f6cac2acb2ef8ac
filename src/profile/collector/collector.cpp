#include "profile/collector/collector.hpp"

#include <cstdlib>

/// CUDA's driver calls this as it starts, in the library that CUDA_INJECTION64_PATH names.
// NOLINTNEXTLINE(readability-identifier-naming): the driver chooses the name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() try {
  using namespace interlane::detail;
  const char* folder = std::getenv(folder_variable);
  const char* library = std::getenv(library_variable);
  if (folder == nullptr || library == nullptr) return 1;
  const bool has_plan = std::filesystem::exists(std::filesystem::path(folder) / "plan");
  (has_plan ? start_sampling : start_timing)(folder, library);
  return 1;
} catch (const std::exception&) {
  return 1;  // The program runs as it would without us, and the library finds no report.
}
