#pragma once

#include <fmt/core.h>

#include <utility>

#include "interlane/base/error.hpp"

namespace interlane::detail {

template <class Error = argument_error, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace interlane::detail
