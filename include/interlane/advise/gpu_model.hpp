#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace interlane {

namespace detail {
struct gpu_constants;
}

/// The constants from which advise() predicts times on one GPU. Immutable, and cheap to copy.
class gpu_model {
 public:
  /// The H100 SXM, whose constants come with the library.
  static gpu_model h100();

  /// Measures the current CUDA device for a few seconds. Throws device_error without one or NVRTC.
  static gpu_model calibrate();

  /// Reads what save() wrote. Throws file_error if the file is unreadable or damaged.
  static gpu_model load(const std::filesystem::path& path);

  /// A JSON object with the name and every constant.
  std::string json() const;

  /// Writes json(). The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;

  const std::string& name() const noexcept;

  // There is no move, so that every model has constants.
  gpu_model(const gpu_model&) = default;
  gpu_model& operator=(const gpu_model&) = default;

 private:
  friend struct detail::gpu_constants;
  explicit gpu_model(const detail::gpu_constants& constants);

  std::shared_ptr<const detail::gpu_constants> constants_;
};

}  // namespace interlane
