// A cubin is not linked yet: each function starts at address 0 of its own section, and the line
// table refers to it by a relocation. So we give each section an address of its own, and write that
// into the table before reading it.

#include "profile/source_lines.hpp"

#include "profile/dwarf.hpp"

namespace interlane::detail {
namespace {

/// Returns the address of each function.
std::map<std::string, std::uint64_t> place_functions(const elf_file& cubin, std::string& lines) {
  std::map<std::string, std::uint64_t> starts;
  for (const Elf64_Shdr& table : cubin.sections()) {
    if ((table.sh_type != SHT_REL && table.sh_type != SHT_RELA) ||
        cubin.name_of(cubin.section(table.sh_info)) != ".debug_line")
      continue;
    const std::string uses = cubin.contents(table);
    const std::string symbols = cubin.contents(cubin.section(table.sh_link));
    const std::string names = cubin.contents(cubin.section(cubin.section(table.sh_link).sh_link));
    for (byte_cursor in(uses); !in.at_end();) {
      const auto use = in.read<Elf64_Rel>();
      const std::uint64_t addend = table.sh_type == SHT_RELA ? in.number(8) : 0;
      const auto symbol =
          byte_cursor(symbols, ELF64_R_SYM(use.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>();
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const std::uint64_t start = (std::uint64_t{symbol.st_shndx} << 32) + symbol.st_value;
      starts[std::string(byte_cursor(names, symbol.st_name).text())] = start;
      const std::uint64_t address = start + addend + byte_cursor(lines, use.r_offset).number(8);
      std::memcpy(&lines[use.r_offset], &address, sizeof address);
    }
  }
  return starts;
}

}  // namespace

source_lines::source_lines(const std::filesystem::path& cubin) {
  try {
    const elf_file file(cubin);
    dwarf_sections sections(file);
    starts_ = place_functions(file, sections.lines);
    for (line_table table; table.end < sections.lines.size();) {
      table = read_line_table(sections, table.end, true);
      for (const line_row& row : table.rows) {
        if (row.line == 0 || row.file >= table.files.size()) {
          lines_.try_emplace(row.address);
          continue;
        }
        const std::filesystem::path path = table.files[row.file];
        lines_[row.address] = fmt::format("{}:{}", path.filename().string(), row.line);
      }
    }
  } catch (const error&) {
    starts_.clear();  // The advice is the same without lines.
  }
}

std::string source_lines::line_at(const std::string& function, std::uint64_t pc) const {
  const auto start = starts_.find(function);
  if (start == starts_.end() || pc > UINT32_MAX) return {};
  const auto next = lines_.upper_bound(start->second + pc);
  return next == lines_.begin() ? "" : std::prev(next)->second;
}

}  // namespace interlane::detail
