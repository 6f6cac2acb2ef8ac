#pragma once
#include <cstdlib>
namespace interlane::detail {
inline std::size_t tuning(const char* name, std::size_t usual) {
  const char* text = std::getenv(name);
  return text ? std::strtoull(text, nullptr, 10) : usual;
}
}  // namespace interlane::detail
