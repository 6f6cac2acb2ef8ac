#pragma once

#include <string_view>

namespace interlane::detail {

/// Whether a file that starts with these bytes is LIBSVM: its rows are well formed, and some have
/// `index:value` pairs. The bytes may end anywhere. 64 KiB leave room for comments at the top.
bool looks_like_libsvm(std::string_view first_bytes);

}  // namespace interlane::detail
