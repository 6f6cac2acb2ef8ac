#include "profile/elf_file.hpp"

namespace interlane::detail {

std::string_view byte_cursor::take(std::uint64_t size) {
  if (size > bytes_.size() - at_) fail("the debug information is cut short");
  at_ += size;
  return bytes_.substr(at_ - size, size);
}

std::uint64_t byte_cursor::number(std::size_t size) {
  const std::string_view bytes = take(size);
  std::uint64_t value = 0;
  for (std::size_t i = size; i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return value;
}

std::uint64_t byte_cursor::varying(bool is_signed) {
  std::uint64_t value = 0;
  for (std::uint64_t weight = 1;; weight <<= 7) {
    const std::uint64_t byte = number(1);
    value += (byte & 0x7F) * weight;
    if (byte < 0x80) return is_signed && (byte & 0x40) != 0 ? value - (weight << 7) : value;
  }
}

std::string_view byte_cursor::text() {
  const std::string_view found = take(bytes_.find('\0', at_) - at_);
  take(1);
  return found;
}

elf_file::elf_file(const std::filesystem::path& path) : file_(path.string()) {
  const auto header = byte_cursor(file_.read_text(0, sizeof(Elf64_Ehdr))).read<Elf64_Ehdr>();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    fail("it is no 64-bit ELF file");
  Elf64_Shdr table{};
  table.sh_offset = header.e_shoff;
  table.sh_size = header.e_shnum * sizeof(Elf64_Shdr);
  const std::string bytes = contents(table);
  for (byte_cursor in(bytes); !in.at_end();) sections_.push_back(in.read<Elf64_Shdr>());
  if (!sections_.empty()) names_ = contents(section(header.e_shstrndx));
}

std::string_view elf_file::name_of(const Elf64_Shdr& section) const {
  return byte_cursor(names_, section.sh_name).text();
}

const Elf64_Shdr& elf_file::section(std::size_t index) const {
  if (index >= sections_.size()) fail("a section is missing");
  return sections_[index];
}

std::string elf_file::contents(const Elf64_Shdr& section) const {
  if ((section.sh_flags & SHF_COMPRESSED) != 0)
    fail("the debug information is compressed; build without -gz");
  if (section.sh_offset > file_.size() || section.sh_size > file_.size() - section.sh_offset)
    fail("the file is cut short");
  return file_.read_text(section.sh_offset, section.sh_size);
}

std::string elf_file::contents(std::string_view name) const {
  for (const Elf64_Shdr& each : sections_) {
    if (each.sh_type != SHT_NOBITS && name_of(each) == name) return contents(each);
  }
  return {};
}

}  // namespace interlane::detail
