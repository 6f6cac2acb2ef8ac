#pragma once

// DWARF, versions 2 to 5. The numbers are the standard's.

#include <functional>
#include <map>
#include <optional>

#include "profile/elf_file.hpp"

namespace interlane::detail {

struct dwarf_sections {
  explicit dwarf_sections(const elf_file& file);

  std::string info, abbreviations, lines, strings, string_offsets, line_strings;
};

struct line_row {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;  ///< 0 where some code ends.
};

struct line_table {
  std::vector<std::string> files = {};  ///< With their folders.
  std::vector<line_row> rows = {};
  std::size_t end = 0;  ///< Where the next table starts.
};

line_table read_line_table(const dwarf_sections& sections, std::size_t offset, bool with_rows);

enum class dwarf_tag : std::uint64_t {
  none = 0x00,
  array = 0x01,
  class_type = 0x02,
  enumeration = 0x04,
  member = 0x0d,
  pointer = 0x0f,
  structure = 0x13,
  type_alias = 0x16,
  base_class = 0x1c,
  extent = 0x21,
  scalar = 0x24,
  constant = 0x26,
  volatile_type = 0x35,
  restricted = 0x37,
  name_space = 0x39,
};

/// Such as a type or a member, with the attributes that describe records.
struct dwarf_entry {
  dwarf_tag tag = {};
  std::string_view name = {};
  std::optional<std::size_t> type = {};  ///< Where its entry is.
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;  ///< If the source gives one.
  std::uint64_t offset = 0;     ///< Of a member.
  std::uint64_t count = 0;      ///< Of an extent.
  std::uint64_t encoding = 0;   ///< Of a scalar.
  std::uint64_t file = 0;       ///< That declares it.
  std::uint64_t access = 0;     ///< 1 is public, and 0 the default of its struct or class.
  bool is_declaration = false;
  bool is_bit_field = false;
  std::vector<const dwarf_entry*> children = {};
};

/// What the compiler wrote for one source file.
struct dwarf_unit {
  std::map<std::size_t, dwarf_entry> entries;  ///< By where they are. The first holds all others.
  std::vector<std::string> files;
};

void for_each_unit(const dwarf_sections& sections,
                   const std::function<void(const dwarf_unit&)>& visit);

}  // namespace interlane::detail
