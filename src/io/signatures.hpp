#pragma once

// Tells the formats apart by a file's first bytes and by its name: ours, and those of other
// programs that hold records, so that none is mistaken for raw bytes.

#include <optional>
#include <string>
#include <string_view>

#include "interlane/io/file.hpp"
#include "io/input_file.hpp"

namespace interlane::detail {

struct foreign_format {
  std::string_view name;     ///< Like `a LAS or LAZ point cloud`.
  std::string_view way_out;  ///< Like `expand it first`.
};

/// At most one is set. Any bytes may start a raw file, so a short magic number alone sets neither.
struct recognised_format {
  std::optional<file_format> ours = {};
  std::optional<foreign_format> foreign = {};
  bool is_text = false;  ///< Lines in no format that we know, such as `1.5 2 3`.
};

recognised_format format_by_content(const input_file& file);
recognised_format format_by_ending(const std::string& path);

}  // namespace interlane::detail
