#pragma once

#include <sys/stat.h>

#include <string>

#include "io/descriptor.hpp"

namespace interlane::detail {

/// Gives `draft` the owner, group, mode, access control list and extended attributes of the file at
/// `path`, which has this `status`. Throws file_error, with `shown_path`, if one cannot be kept.
void copy_access(const std::string& path, const struct stat& status, const descriptor& draft,
                 const std::string& shown_path);

}  // namespace interlane::detail
