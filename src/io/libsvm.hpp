#pragma once

#include <memory>
#include <string_view>

#include "io/input_file.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// Whether a file that starts with these bytes is LIBSVM: its rows are well formed, and some have
/// `index:value` pairs. The bytes may end anywhere. 64 KiB leave room for comments at the top.
bool looks_like_libsvm(std::string_view first_bytes);

/// As libsvm_source(), but in bounded memory: it parses the file to measure it, and again to read.
std::unique_ptr<source> libsvm_stream(const input_file& file, unsigned threads);

}  // namespace interlane::detail
