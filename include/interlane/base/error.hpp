#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

// libc++ matches a handler by the address of the exception's typeinfo, so a program built with
// -fvisibility=hidden must not get a copy of its own.
#pragma GCC visibility push(default)

namespace interlane {

/// The members `record`, `fields`, `tables` and `format` of load_options, and `format` of
/// save_options.
enum class file_option { record, fields, table, format, output_format };

/// An option that an error's message names as a way out. A program with options of its own can put
/// its word for it in that place.
struct option_hint {
  file_option option = {};
  std::string_view value = {};  ///< The value that is suggested, if any. It is never freed.
  std::size_t at = 0;           ///< Where what() has the option and the value, spelled as in C++.
  std::size_t size = 0;
};

/// The base of every exception that interlane throws, apart from std::bad_alloc, and the
/// std::out_of_range and std::length_error that a `vector` throws as std::vector does.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// Keeps up to four hints.
  error(const std::string& message, std::span<const option_hint> hints)
      : std::runtime_error(message) {
    for (; hint_count_ < hints.size() && hint_count_ < hints_.size(); ++hint_count_)
      hints_[hint_count_] = hints[hint_count_];
  }

  /// In the order of the message.
  std::span<const option_hint> hints() const { return {hints_.data(), hint_count_}; }

  /// what(), with the text that `spell` makes of each option_hint in that hint's place.
  template <class Spell>
  std::string message(const Spell& spell) const {
    std::string text = what();
    for (std::size_t i = hint_count_; i-- > 0;)
      text.replace(hints_[i].at, hints_[i].size, spell(hints_[i]));
    return text;
  }

 private:
  // Not a vector, since copying an exception must not throw.
  std::array<option_hint, 4> hints_ = {};
  std::size_t hint_count_ = 0;
};

/// The call cannot work as written: bad record or layout text, a missing field, unequal counts.
class argument_error : public error {
 public:
  using error::error;
};

/// A name fits no field.
class unknown_field_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// A field has a type for which the other side has no place, as a record has none for a decimal.
class unsupported_type_error : public argument_error {
 public:
  using argument_error::argument_error;
};

/// A value does not fit the type that a selection changes it to.
class value_error : public argument_error {
 public:
  /// The message is "record ", the index, and `rest`.
  value_error(std::size_t record, const std::string& rest) : value_error({}, record, rest) {}

  /// The index of the first record that has such a value.
  std::size_t record() const noexcept { return record_; }

  /// The same error under another index, for a caller that converted only some of its records.
  /// `place`, such as a file's name and a colon, goes before the message.
  value_error at(std::size_t record, const std::string& place = {}) const {
    const std::string text = what();
    return {place + text.substr(0, place_size_), record,
            text.substr(place_size_ + ("record " + std::to_string(record_)).size())};
  }

 private:
  value_error(const std::string& place, std::size_t record, const std::string& rest)
      : argument_error(place + "record " + std::to_string(record) + rest),
        record_(record),
        place_size_(place.size()) {}

  std::size_t record_;
  std::size_t place_size_;
};

/// A file is malformed, or cannot be read or written.
class file_error : public error {
 public:
  using error::error;
};

/// CUDA is missing, or one of its calls failed.
class device_error : public error {
 public:
  using error::error;
};

}  // namespace interlane

#pragma GCC visibility pop
