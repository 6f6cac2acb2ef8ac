#pragma once

// From the arguments that explain and advise share to the library's values.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../commands.hpp"
#include "commands.hpp"
#include "interlane/advise/advise.hpp"

namespace interlane::cli {

struct advice_subject {
  schema record;
  layout current;
  std::optional<std::size_t> count;
  std::string type_name;
  bool is_from_a_file;
  std::vector<std::string> notes;       ///< They close the advice.
  std::vector<std::string> file_notes;  ///< On a data file. They have been printed already.

  /// Runs `check` on the record. Its refusal is wrong usage unless a file's contents have a part.
  template <class Check>
  auto checked(const Check& check) const {
    return is_from_a_file ? check() : as_usage(check);
  }

  advice advice_for(std::size_t records, const std::vector<kernel_pattern>& kernels,
                    const gpu_model& gpu, bool measure = false) const;
};

advice_subject read_subject(const subject_arguments& arguments);

/// Like `4096` or `1e7`. Anything else is a usage_error that names the option.
std::size_t whole_number(std::string_view option, std::string_view text);

/// Where --calibrate saves unless told otherwise, if the user has a home.
std::optional<std::filesystem::path> calibration_path();

/// `name` is that of --gpu.
gpu_model chosen_gpu(const std::string& name);

/// Refuses a path that does not end like a page's, since it may be the data file, named by mistake.
void check_page_path(const std::string& path);

}  // namespace interlane::cli
