#include "profile/dwarf.hpp"

#include <utility>

namespace interlane::detail {
namespace {

constexpr std::uint64_t implicit_constant_form = 0x21;

/// What the size of a value depends on.
struct unit_format {
  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t offset_bytes = 4;
  std::uint64_t version = 0;
  std::size_t address_bytes = 8;
  std::uint64_t string_offsets = 0;
};

unit_format read_unit_start(byte_cursor& in) {
  unit_format unit{in.position()};
  std::uint64_t size = in.number(4);
  if (size == UINT32_MAX) size = in.number(unit.offset_bytes = 8);
  unit.end = in.position() + byte_cursor(in).take(size).size();
  unit.version = in.number(2);
  if (unit.version < 2 || unit.version > 5) fail("DWARF {} is unknown", unit.version);
  return unit;
}

/// A reference is a number: where its entry is. A block or an inline string is text.
struct dwarf_value {
  std::uint64_t number = 0;
  std::string_view text = {};
};

dwarf_value read_value(byte_cursor& in, std::uint64_t form, const unit_format& unit,
                       const dwarf_sections& sections) {
  const auto text_in = [](const std::string& section, std::uint64_t offset) {
    return dwarf_value{0, byte_cursor(section, offset).text()};
  };
  const auto indexed_text = [&](std::uint64_t index) {
    if (unit.string_offsets == 0) return dwarf_value{};
    byte_cursor offset(sections.string_offsets, unit.string_offsets + index * unit.offset_bytes);
    return text_in(sections.strings, offset.number(unit.offset_bytes));
  };
  // clang-format off
  switch (form) {
    case 0x01: return {in.number(unit.address_bytes)};
    case 0x0b: case 0x0c: case 0x29: return {in.number(1)};
    case 0x05: case 0x2a: return {in.number(2)};
    case 0x2b: return {in.number(3)};
    case 0x06: case 0x1c: case 0x2c: return {in.number(4)};
    case 0x07: case 0x20: case 0x24: return {in.number(8)};
    case 0x1e: return {in.number(16)};
    case 0x0d: return {in.varying(true)};
    case 0x0f: case 0x1b: case 0x22: case 0x23: case 0x1f01: case 0x1f02: return {in.varying()};
    case 0x17: case 0x1d: case 0x1f20: case 0x1f21: return {in.number(unit.offset_bytes)};
    case 0x19: return {1};  // A flag that is set by being there.
    // References.
    case 0x10: return {in.number(unit.version == 2 ? unit.address_bytes : unit.offset_bytes)};
    case 0x11: case 0x12: case 0x13: case 0x14: return {unit.start + in.number(1U << (form - 0x11))};
    case 0x15: return {unit.start + in.varying()};
    // Blocks.
    case 0x0a: return {0, in.take(in.number(1))};
    case 0x03: return {0, in.take(in.number(2))};
    case 0x04: return {0, in.take(in.number(4))};
    case 0x09: case 0x18: return {0, in.take(in.varying())};
    // Strings.
    case 0x08: return {0, in.text()};
    case 0x0e: return text_in(sections.strings, in.number(unit.offset_bytes));
    case 0x1f: return text_in(sections.line_strings, in.number(unit.offset_bytes));
    case 0x1a: return indexed_text(in.varying());
    case 0x25: case 0x26: case 0x27: case 0x28: return indexed_text(in.number(form - 0x24));
    default: fail("the form {} of DWARF is unknown", form);
  }
  // clang-format on
}

// Line tables

std::string path_in(const std::vector<std::string>& folders, std::uint64_t folder,
                    std::string_view name) {
  return folder < folders.size() ? std::filesystem::path(folders[folder]) / name : name;
}

/// The folders or the files, as version 5 lists them.
std::vector<std::string> read_paths(byte_cursor& in, const std::vector<std::string>& folders,
                                    const unit_format& unit, const dwarf_sections& sections) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> columns(in.number(1));
  for (auto& [meaning, form] : columns) meaning = in.varying(), form = in.varying();
  const std::uint64_t count = in.varying();
  if (count > unit.end - unit.start) fail("a line table has too many files");
  std::vector<std::string> paths;
  while (paths.size() < count) {
    std::map<std::uint64_t, dwarf_value> row;
    for (const auto& [meaning, form] : columns) row[meaning] = read_value(in, form, unit, sections);
    paths.push_back(path_in(folders, row[2].number, row[1].text));
  }
  return paths;
}

std::vector<std::string> read_files(byte_cursor& in, const unit_format& unit,
                                    const dwarf_sections& sections) {
  if (unit.version == 5) return read_paths(in, read_paths(in, {}, unit, sections), unit, sections);
  std::vector<std::string> folders(1);
  while (!folders.emplace_back(in.text()).empty()) continue;
  std::vector<std::string> files(1);
  for (std::string_view name; !(name = in.text()).empty();) {
    files.push_back(path_in(folders, in.varying(), name));
    in.varying(), in.varying();  // Its time and size.
  }
  return files;
}

struct line_encoding {
  std::uint64_t address_step;
  std::uint64_t least_line_step;
  std::uint64_t line_steps;
  std::string_view operands;  ///< How many each standard opcode has.
};

std::vector<line_row> run_line_program(byte_cursor in, const line_encoding& code) {
  const std::uint64_t first_special = code.operands.size() + 1;
  std::vector<line_row> rows;
  for (line_row row; !in.at_end();) {
    const std::uint64_t opcode = in.number(1);
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / code.line_steps * code.address_step;
      row.line += code.least_line_step + (opcode - first_special) % code.line_steps;
      rows.push_back(row);
      continue;
    }
    switch (opcode) {
      case 0: {
        const std::string_view extended = in.take(in.varying());
        if (extended.starts_with('\1')) rows.push_back({std::exchange(row, {}).address, 0, 0});
        if (extended.starts_with('\2'))
          row.address = byte_cursor(extended, 1).number(extended.size() - 1);
        break;
      }
      case 1: rows.push_back(row); break;
      case 2: row.address += in.varying() * code.address_step; break;
      case 3: row.line += in.varying(true); break;
      case 4: row.file = in.varying(); break;
      case 8: row.address += (255 - first_special) / code.line_steps * code.address_step; break;
      case 9: row.address += in.number(2); break;
      default:
        for (auto left = static_cast<unsigned char>(code.operands[opcode - 1]); left > 0; --left)
          in.varying();
    }
  }
  return rows;
}

// Entries

struct abbreviation {
  struct attribute {
    std::uint64_t key, form, constant;
  };
  dwarf_tag tag = {};
  bool has_children = false;
  std::vector<attribute> attributes = {};
};

std::map<std::uint64_t, abbreviation> read_abbreviations(byte_cursor in) {
  std::map<std::uint64_t, abbreviation> all;
  while (const std::uint64_t code = in.varying()) {
    abbreviation& made = all[code] = {dwarf_tag{in.varying()}, in.number(1) != 0};
    while (true) {
      const std::uint64_t key = in.varying();
      const std::uint64_t form = in.varying();
      if (key == 0) break;
      made.attributes.push_back({key, form, form == implicit_constant_form ? in.varying(true) : 0});
    }
  }
  return all;
}

void set_attribute(dwarf_entry& entry, std::uint64_t key, const dwarf_value& value) {
  switch (key) {
    case 0x03: entry.name = value.text; break;
    case 0x0b: entry.size = value.number; break;
    case 0x0d: entry.is_bit_field = true; break;
    case 0x2f: entry.count = value.number + 1; break;
    case 0x32: entry.access = value.number; break;
    case 0x37: entry.count = value.number; break;
    // Version 2 has an expression that adds the offset.
    case 0x38:
      entry.offset = value.text.empty() ? value.number : byte_cursor(value.text, 1).varying();
      break;
    case 0x3a: entry.file = value.number; break;
    case 0x3c: entry.is_declaration = value.number != 0; break;
    case 0x3e: entry.encoding = value.number; break;
    case 0x49: entry.type = value.number; break;
    case 0x88: entry.alignment = value.number; break;
    default: break;
  }
}

dwarf_unit read_entries(byte_cursor in, unit_format unit, std::uint64_t abbreviations_at,
                        const dwarf_sections& sections) {
  constexpr std::uint64_t line_table_key = 0x10;
  constexpr std::uint64_t string_offsets_key = 0x72;
  const auto abbreviations =
      read_abbreviations(byte_cursor(sections.abbreviations, abbreviations_at));
  dwarf_unit made;
  std::vector<dwarf_entry*> parents;
  while (in.position() < unit.end) {
    const std::size_t place = in.position();
    const std::uint64_t code = in.varying();
    if (code == 0) {
      if (!parents.empty()) parents.pop_back();
      continue;
    }
    const auto shape = abbreviations.find(code);
    if (shape == abbreviations.end()) fail("an entry has an unknown abbreviation");
    dwarf_entry& entry =
        made.entries.emplace_hint(made.entries.end(), place, dwarf_entry{shape->second.tag})
            ->second;
    for (const auto& [key, form, constant] : shape->second.attributes) {
      const dwarf_value value = form == implicit_constant_form
                                    ? dwarf_value{constant}
                                    : read_value(in, form, unit, sections);
      set_attribute(entry, key, value);
      if (key == string_offsets_key) unit.string_offsets = value.number;
      if (key == line_table_key && parents.empty())
        made.files = read_line_table(sections, value.number, false).files;
    }
    if (!parents.empty()) parents.back()->children.push_back(&entry);
    if (shape->second.has_children) parents.push_back(&entry);
  }
  return made;
}

}  // namespace

dwarf_sections::dwarf_sections(const elf_file& file)
    : info(file.contents(".debug_info")),
      abbreviations(file.contents(".debug_abbrev")),
      lines(file.contents(".debug_line")),
      strings(file.contents(".debug_str")),
      string_offsets(file.contents(".debug_str_offsets")),
      line_strings(file.contents(".debug_line_str")) {}

line_table read_line_table(const dwarf_sections& sections, std::size_t offset, bool with_rows) {
  byte_cursor in(sections.lines, offset);
  const unit_format unit = read_unit_start(in);
  if (unit.version == 5) in.take(2);
  const std::uint64_t header_bytes = in.number(unit.offset_bytes);
  const byte_cursor program(std::string_view(sections.lines).substr(0, unit.end),
                            in.position() + header_bytes);
  line_encoding code{in.number(1), 0, 0, {}};
  in.take(unit.version >= 4 ? 2 : 1);
  code.least_line_step = static_cast<std::uint64_t>(std::int64_t{in.read<std::int8_t>()});
  code.line_steps = in.number(1);
  code.operands = in.take(in.number(1) - 1);
  if (code.line_steps == 0) fail("a line table is damaged");
  line_table table{read_files(in, unit, sections), {}, unit.end};
  if (with_rows) table.rows = run_line_program(program, code);
  return table;
}

void for_each_unit(const dwarf_sections& sections,
                   const std::function<void(const dwarf_unit&)>& visit) {
  for (std::size_t start = 0; start < sections.info.size();) {
    byte_cursor in(sections.info, start);
    unit_format unit = read_unit_start(in);
    start = unit.end;
    // The other kinds hold a single type, or point to another file.
    if (unit.version == 5 && in.number(1) != 1) continue;
    if (unit.version == 5) unit.address_bytes = in.number(1);
    const std::uint64_t abbreviations_at = in.number(unit.offset_bytes);
    if (unit.version < 5) unit.address_bytes = in.number(1);
    const dwarf_unit read = read_entries(in, unit, abbreviations_at, sections);
    if (!read.entries.empty()) visit(read);
  }
}

}  // namespace interlane::detail
