// A .npy file: a magic string, a version, the header's length, the header, and the array.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "interlane/base/arithmetic.hpp"
#include "io/block.hpp"
#include "io/formats.hpp"
#include "io/npy_header.hpp"
#include "io/table_metadata.hpp"
#include "io/text.hpp"
#include "record/pieces.hpp"

namespace interlane::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t npy_data_alignment = 64;

constexpr std::size_t npy_length_bytes(int version) { return version == 1 ? 2 : 4; }
constexpr std::size_t npy_preamble_bytes(int version) {
  return npy_magic.size() + 2 + npy_length_bytes(version);
}

struct npy_front {
  std::string dictionary;  ///< In UTF-8.
  std::size_t data_start;
};

npy_front read_npy_front(const input_file& file) {
  const std::string preamble = file.read_text(0, npy_preamble_bytes(2));
  if (preamble.starts_with("PK")) file.fail("this is a ZIP archive (.npz); unzip it first");
  if (!preamble.starts_with(npy_magic)) {
    file.fail("this is not a .npy file: it starts with {}", excerpt(preamble));
  }
  if (preamble.size() < npy_preamble_bytes(2)) {
    file.fail("the file ends inside its header, at byte {}", file.size());
  }
  const int version = static_cast<unsigned char>(preamble[npy_magic.size()]);
  if (version < 1 || version > 3) file.fail("this is .npy version {}; 1 to 3 are known", version);
  std::size_t length = 0;
  std::memcpy(&length, preamble.data() + npy_magic.size() + 2, npy_length_bytes(version));
  if (length > max_header_bytes) {
    file.fail("a header takes at most 16 MiB, and this one declares {} bytes", length);
  }
  const std::size_t start = npy_preamble_bytes(version);
  if (length > file.size() - start) {
    file.fail("the header should end at byte {}, but the file has {} bytes", start + length,
              file.size());
  }
  std::string text = file.read_text(start, length);
  text.erase(text.find_last_not_of(" \n") + 1);
  if (version == 3) return {text, start + length};
  std::string utf8;
  for (const char latin1 : text) append_utf8(utf8, static_cast<unsigned char>(latin1));
  return {utf8, start + length};
}

/// The oldest version that can hold the dictionary, as NumPy chooses.
std::string print_npy_front(const std::string& dictionary) {
  std::string latin1;
  int version = 1;
  for (std::string_view rest = dictionary; !rest.empty();) {
    const char32_t code = take_character(rest).code;
    if (code > 0xFF) version = 3;
    latin1 += static_cast<char>(code);
  }
  std::string text = version == 3 ? dictionary : latin1;
  const auto padded_length = [&] {
    const std::size_t start = npy_preamble_bytes(version);
    return round_up(start + text.size() + 2, npy_data_alignment) - start;
  };
  if (version == 1 && padded_length() > UINT16_MAX) version = 2;
  const std::size_t length = padded_length();
  text.resize(length - 1, ' ');

  std::string front(npy_magic);
  front += {static_cast<char>(version), '\0'};
  front.append(reinterpret_cast<const char*>(&length), npy_length_bytes(version));
  return front + text + '\n';
}

/// In Fortran order each element of a row is a column of its own, and the first index runs fastest.
file_block transposed_block(const schema& record, std::size_t count, std::size_t start) {
  const field& row = record.fields()[0];
  if (record.leaf_count() > max_leaves) {
    fail(
        "the array is in Fortran order, which scatters each row, and its rows have {} values where "
        "at most {} can be gathered; save numpy.ascontiguousarray() of it",
        record.leaf_count(), max_leaves);
  }
  const std::size_t size = row.element_size();
  geometry shape{.record = record, .rule = std::nullopt};
  for_each_leaf(row, 0, [&](const leaf_type& type, std::size_t offset) {
    shape.runs.push_back({offset, type.size, {offset / size, offset % size}});
  });
  std::vector<std::size_t> starts;
  for (std::size_t element = 0; element < row.element_count(); ++element) {
    std::size_t column = 0;
    std::size_t rest = element;
    for (std::size_t axis = row.extents.size(); axis-- > 0; rest /= row.extents[axis]) {
      column = column * row.extents[axis] + rest % row.extents[axis];
    }
    starts.push_back(start + column * count * size);
    shape.groups.push_back({.tile_stride = static_cast<std::ptrdiff_t>(size)});
  }
  shape.finish();
  return {std::make_shared<const geometry>(std::move(shape)), count, std::move(starts)};
}

class npy_file final : public source {
 public:
  explicit npy_file(const input_file& file) : file_(file) {
    const auto [dictionary, start] = read_npy_front(file);
    const auto [form, count, transposed] = parse_npy_header(dictionary);
    const schema& record = form.record;
    const std::size_t left = file.size() - start;
    if (count > left / record.size()) {
      file.fail("the array declares {} of {} bytes, but only {} bytes follow the header",
                count_of(count, "record"), record.size(), left);
    }
    if (count * record.size() < left) {
      file.fail("the array ends at byte {}, but the file has {} bytes; does it hold several?",
                start + count * record.size(), file.size());
    }
    block_ = transposed ? transposed_block(record, count, start)
                        : file_block{arrange(record, "aos"), count, {start}};
    contents_.tables.push_back({"", count, record.native(), transposed ? "soa" : "aos"});
    form.keep_in(contents_.metadata);
  }

  std::unique_ptr<table_reader> read(const table_info& wanted) const override {
    return read_block(file_, block_, *wanted.record);
  }

  std::optional<csr_view> mapped(const std::string& /*table*/, std::byte* file) const override {
    return csr_view{view_of_block(block_, file)};
  }

 private:
  const input_file& file_;
  file_block block_{};
};

bool is_npy(const file_ends& file) {
  return file.has(0, npy_magic) && file.front().find("descr") != std::string_view::npos;
}

std::unique_ptr<source> npy_source(const input_file& file, const load_options& /*options*/,
                                   reading /*way*/) {
  return std::make_unique<npy_file>(file);
}

std::unique_ptr<sink> npy_sink(output_file& file, const contents& data,
                               const save_options& /*options*/) {
  const table_info& table = only_table(file_format::npy, data);
  const numpy_form form =
      numpy_form::of(npy_record(*table.record), metadata_of_table(data.metadata, table.name));
  const std::string dictionary = print_npy_header(form, table.count);
  file.append(print_npy_front(dictionary));
  check_header_size(file.size());
  // We write no file that we would refuse. A name that is not UTF-8 is taken for Latin-1, and may
  // then equal another, and a long array of structs may have holes once its alignments are lost.
  arrange(parse_npy_header(dictionary).form.record, "aos");
  const std::size_t start = file.extend(checked_multiply(table.count, form.record.size()));
  return block_sink(file, {arrange(form.record, "aos"), table.count, {start}});
}

}  // namespace

constinit const format_traits npy_format = {
    .id = file_format::npy,
    .name = "npy",
    .endings = ".npy",
    .recognises = is_npy,
    .source_of = npy_source,
    .sink_of = npy_sink,
    .holds = {.byte_order = true},
};

}  // namespace interlane::detail
