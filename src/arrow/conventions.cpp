// Metadata is a count of entries, then each key and each value after its length. All three numbers
// are i32.

#include "arrow/conventions.hpp"

#include <utility>

#include "base/fail.hpp"
#include "interlane/arrow/arrow.hpp"
#include "io/text.hpp"

namespace interlane {
namespace detail {

bool is_leaf_extension(std::string_view extension, std::string_view format) {
  return (extension == "arrow.uuid" && format == "w:16") ||
         (extension == "arrow.bool8" && format == "c");
}

std::string encode_metadata(const arrow_entries& entries) {
  std::string encoded;
  const auto append_size = [&](std::size_t size) {
    if (size > INT32_MAX) fail("an entry of Arrow's metadata takes at most 2 GiB");
    const auto number = static_cast<std::int32_t>(size);
    encoded.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  if (!entries.empty()) append_size(entries.size());
  for (const auto& [key, value] : entries) {
    append_size(key.size());
    encoded += key;
    append_size(value.size());
    encoded += value;
  }
  return encoded;
}

arrow_entries users_metadata(arrow_entries entries) {
  std::erase_if(entries, [](const auto& entry) {
    const auto& [key, value] = entry;
    return key.starts_with("ARROW:") || key.starts_with("pandas") || key.starts_with("_PL_") ||
           !is_utf8(key) || !is_utf8(value);
  });
  return entries;
}

}  // namespace detail

std::map<std::string, std::string> arrow_metadata(const ArrowSchema* type) {
  const char* next = type->metadata;
  const auto take_size = [&] {
    const auto size = detail::value_at<std::int32_t>(reinterpret_cast<const std::byte*>(next), 0);
    if (size < 0) detail::fail("the Arrow metadata is malformed: it has the length {}", size);
    next += sizeof size;
    return static_cast<std::size_t>(size);
  };
  const auto take_text = [&] {
    const std::size_t size = take_size();
    return std::string(std::exchange(next, next + size), size);
  };
  std::map<std::string, std::string> entries;
  for (std::size_t left = next == nullptr ? 0 : take_size(); left > 0; --left) {
    const std::string key = take_text();
    entries[key] = take_text();
  }
  return entries;
}

}  // namespace interlane
