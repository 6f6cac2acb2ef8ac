#include "io/formats.hpp"

#include <array>

#include "io/ply_header.hpp"
#include "io/sparse_rows.hpp"
#include "io/text.hpp"

namespace interlane::detail {
namespace {

std::optional<file_format> format_by_ending(const std::string& path) {
  const std::string lower = lower_case(path);
  if (lower.ends_with(".ply")) return file_format::ply;
  if (lower.ends_with(".npy")) return file_format::npy;
  if (lower.ends_with(".safetensors")) return file_format::safetensors;
  if (lower.ends_with(".bin") || lower.ends_with(".raw")) return file_format::raw;
  if (lower.ends_with(".libsvm") || lower.ends_with(".svm")) return file_format::libsvm;
  if (lower.ends_with(".mtx")) return file_format::mtx;
  return std::nullopt;
}

/// The table that a file of one table takes: the first with records, or else the first.
const table_info& first_filled_table(const contents& data) {
  const auto found = std::find_if(data.tables.begin(), data.tables.end(),
                                  [](const table_info& table) { return !table.empty(); });
  return found == data.tables.end() ? data.tables.front() : *found;
}

void note_omissions(output_file& file, file_format format, const contents& data) {
  if (format == file_format::safetensors) return;
  const auto omit = [&](std::string_view what) {
    file.note(fmt::format("{} files have no place for {}", format_name(format), what));
  };
  std::vector<std::string> keys;
  for (const auto& [key, value] : data.metadata) {
    if (!describes_origin(key)) keys.push_back(key);
  }
  if (!keys.empty()) omit("the metadata " + list_names(keys));
  if (const auto comments = kept_comments(data.metadata);
      !comments.empty() && format != file_format::libsvm && format != file_format::mtx) {
    omit(count_of(comments.size(), "comment line"));
  }
  if (format == file_format::ply) return;

  if (const auto header = kept_ply_header(data); header && !header->comments.empty()) {
    omit("the PLY's " + count_of(header->comments.size(), "comment"));
  }
  std::vector<std::string> tables = names_of(data.tables);
  if (tables.size() > 1) {
    std::erase(tables, first_filled_table(data).name);
    omit((tables.size() == 1 ? "the empty table " : "the empty tables ") + list_names(tables));
  }
}

}  // namespace

std::string_view format_name(file_format format) {
  constexpr std::array<std::string_view, 6> names = {"ply", "npy",    "safetensors",
                                                     "raw", "libsvm", "mtx"};
  return names[static_cast<std::size_t>(format)];
}

file_format input_format(const std::string& path, const std::optional<schema>& record) {
  const std::optional<file_format> format = format_by_ending(path);
  if (record && format && format != file_format::raw) {
    fail("{}: a .{} file describes its own records; --record is for raw bytes", path,
         format_name(*format));
  }
  if (record) return file_format::raw;
  if (!format) {
    fail(
        "{}: the name must end in .ply, .npy, .safetensors, .libsvm or .mtx; for raw bytes, give "
        "--record",
        path);
  }
  if (format == file_format::raw) {
    fail("{}: raw bytes need a description, such as --record 'x:f32 y:f32 z:f32'", path);
  }
  return *format;
}

file_format output_format(const std::string& path, const save_options& options) {
  const std::optional<file_format> format = format_by_ending(path);
  if (!format) {
    fail(
        "{}: the name must end in .ply, .npy, .safetensors, .libsvm, .mtx, or .bin or .raw for raw "
        "bytes",
        path);
  }
  if (format != file_format::safetensors && options.layout.value_or("aos") != layout("aos")) {
    fail(
        "{}: {} files hold one whole record after another (aos); for {}, write a .safetensors file",
        path, format_name(*format), options.layout->text());
  }
  if (format != file_format::ply && options.ply_encoding) {
    fail("{}: only a .ply file has a choice of encoding", path);
  }
  if (format != file_format::mtx && options.symmetry != matrix_symmetry::general) {
    fail("{}: only a .mtx file has a symmetry", path);
  }
  if (format != file_format::libsvm && options.index_base) {
    fail("{}: only a LIBSVM file has a choice of index base", path);
  }
  if (options.index_base > 1U) fail("the index base is 0 or 1, not {}", *options.index_base);
  return *format;
}

std::unique_ptr<source> open_source(const input_file& file, const std::optional<schema>& record,
                                    unsigned threads) {
  const file_format format = input_format(file.path(), record);
  if (format == file_format::raw) return raw_source(file, *record);
  if (file.size() == 0 && format != file_format::libsvm) file.fail("the file is empty");
  try {
    auto opened = format == file_format::ply      ? ply_source(file)
                  : format == file_format::npy    ? npy_source(file)
                  : format == file_format::libsvm ? libsvm_source(file, threads)
                  : format == file_format::mtx    ? mtx_source(file, threads)
                                                  : safetensors_source(file, threads);
    check_contents(opened->contents());
    return opened;
  } catch (const argument_error& fault) {
    file.fail("{}", fault.what());
  }
}

std::unique_ptr<sink> open_sink(output_file& file, file_format format, const contents& data,
                                const save_options& options) {
  try {
    note_omissions(file, format, data);
    switch (format) {
      case file_format::ply: return ply_sink(file, data, options.ply_encoding);
      case file_format::npy: return npy_sink(file, data);
      case file_format::safetensors: return safetensors_sink(file, data);
      case file_format::libsvm: return libsvm_sink(file, data, options.index_base);
      case file_format::mtx: return mtx_sink(file, data, options.symmetry);
      default: return raw_sink(file, data);
    }
  } catch (const argument_error& fault) {
    fail("{}: {}", file.path(), fault.what());
  }
}

const table_info& only_filled_table(std::string_view format, const contents& data) {
  if (data.tables.empty()) fail("there is no table to write");
  const table_info& table = first_filled_table(data);
  for (const table_info& other : data.tables) {
    if (&other == &table || other.empty()) continue;
    fail(
        "{} files hold one table, and there are {}; choose one with --table, or write a "
        ".safetensors file",
        format, list_names(names_of(data.tables)));
  }
  return table;
}

const table_info& only_table(file_format format, const contents& data) {
  const table_info& table = only_filled_table(format_name(format), data);
  if (!table.lists.empty()) {
    fail(
        "{} files cannot hold the list {} of {}; leave it out with --fields, or write a "
        ".safetensors file",
        format_name(format), excerpt(table.lists[0].name), table_label(table));
  }
  if (!table.record) fail("{} has no fields to write", table_label(table));
  return table;
}

}  // namespace interlane::detail
