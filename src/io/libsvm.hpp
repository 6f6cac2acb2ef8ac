#pragma once

#include <memory>

#include "io/format_traits.hpp"

namespace interlane::detail {

std::unique_ptr<sink> libsvm_sink(output_file& file, const contents& data,
                                  const save_options& options);

}  // namespace interlane::detail
