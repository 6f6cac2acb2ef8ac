#pragma once

// Just enough of ELF and DWARF to name a program's structs and its kernels' lines. elfutils' libdw
// is missing on many machines with a GPU, and cannot place the functions of a cubin.

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/input_file.hpp"

namespace interlane::detail {

/// Reads little-endian values. Whatever passes the end throws argument_error.
class byte_cursor {
 public:
  explicit byte_cursor(std::string_view bytes, std::uint64_t at = 0) : bytes_(bytes) { take(at); }

  std::size_t position() const { return at_; }
  bool at_end() const { return at_ == bytes_.size(); }

  std::string_view take(std::uint64_t size);
  /// Of more than 8 bytes, the low ones.
  std::uint64_t number(std::size_t size);
  /// LEB128.
  std::uint64_t varying(bool is_signed = false);
  /// Up to a zero byte, which it passes.
  std::string_view text();

  template <class Value>
  Value read() {
    Value value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

/// A 64-bit program or cubin. A damaged one throws argument_error or file_error.
class elf_file {
 public:
  explicit elf_file(const std::filesystem::path& path);

  const std::vector<Elf64_Shdr>& sections() const { return sections_; }
  std::string_view name_of(const Elf64_Shdr& section) const;
  const Elf64_Shdr& section(std::size_t index) const;

  std::string contents(const Elf64_Shdr& section) const;
  /// Empty if there is none of this name.
  std::string contents(std::string_view name) const;

 private:
  input_file file_;
  std::vector<Elf64_Shdr> sections_;
  std::string names_;
};

}  // namespace interlane::detail
