#pragma once

// Messages that name an option as the way out. Each front has its own word for an option, so such a
// message is joined from text and hint(), and remembers where its hints are.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "interlane/base/error.hpp"

namespace interlane::detail {

struct hinted_text {
  hinted_text(std::string plain) : text(std::move(plain)) {}
  hinted_text(const char* plain) : text(plain) {}
  explicit hinted_text(const error& fault)
      : text(fault.what()), hints(fault.hints().begin(), fault.hints().end()) {}

  std::string text;
  std::vector<option_hint> hints;
};

hinted_text operator+(hinted_text first, const hinted_text& second);

/// Like `load_options::format = file_format::raw`. `value` must never be freed.
hinted_text hint(file_option option, std::string_view value = {});

template <class Error = argument_error>
[[noreturn]] void fail_with(const hinted_text& message) {
  throw Error(message.text, message.hints);
}

/// Throws argument_error for a field or list that only a file of the `other` kinds can hold.
/// With `may_cast`, another type would do too.
[[noreturn]] void refuse_field(const std::string& cause, const std::string& other = ".safetensors",
                               bool may_cast = false);

}  // namespace interlane::detail
