#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "arrow/conventions.hpp"
#include "base/fail.hpp"
#include "base/scanner.hpp"
#include "interlane/arrow/abi.hpp"

namespace interlane::detail {

/// Some values of an array. It checks the struct as far as it reads it.
class arrow_slice {
 public:
  arrow_slice(const ArrowArray* array, std::size_t first, std::size_t count,
              const std::string& path)
      : array_(array), first_(first), count_(count), path_(path) {
    if (array == nullptr || array->length < 0 || array->offset < 0)
      refuse("its array is missing, or has a negative length or offset");
    const auto length = static_cast<std::size_t>(array->length);
    if (first > length || count > length - first)
      refuse(fmt::format("it has {} values, and needs {}", length, first + count));
    first_ += static_cast<std::size_t>(array->offset);
  }

  /// The index of the first value in the buffers and the children.
  std::size_t first() const { return first_; }
  std::size_t size() const { return count_; }

  const std::byte* buffer(std::int64_t i) const {
    const std::byte* found = buffer_or_null(i);
    if (found == nullptr) refuse(fmt::format("its buffer {} is missing", i));
    return found;
  }

  const ArrowArray* child(std::size_t i) const {
    if (std::cmp_greater_equal(i, array_->n_children) || array_->children == nullptr)
      refuse("its array has fewer children than its type");
    return array_->children[i];
  }

  bool has_nulls() const {
    if (array_->null_count == 0 || (array_->null_count < 0 && buffer_or_null(0) == nullptr))
      return false;
    const std::byte* valid = buffer(0);
    for (std::size_t i = first_, end = first_ + count_; i < end;) {
      const bool is_full_byte = i % 8 == 0 && end - i >= 8 && valid[i / 8] == std::byte{0xFF};
      if (!is_full_byte && !bit_at(valid, i)) return true;
      i += is_full_byte ? 8 : 1;
    }
    return false;
  }

  /// Value `i` of buffer 1, which holds signed integers of 4 or 8 bytes.
  std::int64_t integer(std::size_t i, std::size_t size) const {
    const auto* numbers = static_cast<const std::byte*>(array_->buffers[1]);
    return size == 4 ? value_at<std::int32_t>(numbers, first_ + i)
                     : value_at<std::int64_t>(numbers, first_ + i);
  }

  /// Makes sure that buffer 1 holds offsets.
  void check_offsets(std::size_t size) const {
    buffer(1);
    bool rises = integer(0, size) >= 0;
    for (std::size_t i = 0; i < count_; ++i) rises &= integer(i, size) <= integer(i + 1, size);
    if (!rises) refuse("its offsets fall, or are negative");
  }

  /// Value `i` of an array whose offsets have been checked.
  std::string_view string(std::size_t i, std::size_t offset_size) const {
    const std::int64_t start = integer(i, offset_size);
    const std::size_t size = integer(i + 1, offset_size) - start;
    if (size == 0) return {};
    return {reinterpret_cast<const char*>(buffer(2)) + start, size};
  }

  const ArrowArray& dictionary() const {
    if (array_->dictionary == nullptr) refuse("its dictionary is missing");
    return *array_->dictionary;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail("{} is malformed: {}", path_.empty() ? "the batch" : "field " + quote(path_), cause);
  }

 private:
  const std::byte* buffer_or_null(std::int64_t i) const {
    if (i >= array_->n_buffers || array_->buffers == nullptr) return nullptr;
    return static_cast<const std::byte*>(array_->buffers[i]);
  }

  const ArrowArray* array_;
  std::size_t first_;
  std::size_t count_;
  const std::string& path_;
};

}  // namespace interlane::detail
