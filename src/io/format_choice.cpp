#include "io/format_choice.hpp"

#include "io/declared_leaves.hpp"
#include "io/signatures.hpp"

namespace interlane::detail {
namespace {

[[noreturn]] void ask_for_record(const std::string& path) {
  fail_with(path + ": raw bytes need a description, such as " +
            hint(file_option::record, "x:f32 y:f32 z:f32"));
}

[[noreturn]] void refuse_foreign(const input_file& file, std::string_view evidence,
                                 const foreign_format& format, const load_options& options) {
  const std::string cause = fmt::format("{} {}, which interlane does not read; {}", evidence,
                                        format.name, format.way_out);
  if (!options.record) file.fail_with(cause);
  file.fail_with(cause + ". If it does hold nothing but these records, give " +
                 hint(file_option::format, "raw"));
}

/// Lines of a fixed width can be meant as records, but only of characters.
bool has_binary_numbers(const schema& record) {
  bool found = false;
  for_each_declared_leaf(record, [&](const std::string& /*path*/, const leaf_type& type) {
    found |= type.kind != scalar::bytes && type.size > 1;
  });
  return found;
}

/// Like `.ply, .npy`: the first ending of each format but raw bytes.
std::string list_endings() {
  std::vector<std::string> endings;
  for (const file_format format : file_formats()) {
    if (format != file_format::raw) endings.push_back(file_endings(format)[0]);
  }
  return join(endings, ", ");
}

}  // namespace

void check_input_options(const std::string& path, const load_options& options) {
  const std::optional<file_format> format =
      options.format ? options.format : format_by_ending(path).ours;
  if (options.record && format && format != file_format::raw) {
    const hinted_text cause =
        fmt::format("{}: a .{} file describes its own records; ", path, format_name(*format)) +
        hint(file_option::record) + " is for raw bytes";
    if (options.format) fail_with(cause);
    fail_with(cause + ", which under this name need " + hint(file_option::format, "raw"));
  }
  // A .bin file that exists may turn out to describe itself.
  if (!options.record && format == file_format::raw &&
      (options.format || access(path.c_str(), F_OK) != 0)) {
    ask_for_record(path);
  }
}

file_format input_format(const input_file& file, const load_options& options) {
  check_input_options(file.path(), options);
  if (options.format) return *options.format;
  const recognised_format named = format_by_ending(file.path());
  if (named.ours && named.ours != file_format::raw) return *named.ours;
  const recognised_format held = format_by_content(file);
  if (held.foreign) refuse_foreign(file, "the file is", *held.foreign, options);
  if (held.ours && options.record) {
    file.fail_with(fmt::format("this is a .{} file, which describes its own records; leave out ",
                               format_name(*held.ours)) +
                   hint(file_option::record) + ", or give " + hint(file_option::format, "raw"));
  }
  if (held.ours) return *held.ours;
  if (named.foreign) refuse_foreign(file, "by its name the file is", *named.foreign, options);
  if (held.is_text && options.record && has_binary_numbers(*options.record)) {
    refuse_foreign(file, "the file is",
                   {"text in an unknown format", "parse it first, as with numpy.loadtxt"}, options);
  }
  if (options.record) return file_format::raw;
  if (named.ours) ask_for_record(file.path());
  fail_with(fmt::format("{}: neither the content nor the name ({}) tells the format; give ",
                        file.path(), list_endings()) +
            hint(file_option::format) + ", or for raw bytes " + hint(file_option::record));
}

void refuse_other_format(const input_file& file, file_format tried) {
  if (tried == file_format::raw) return;
  const recognised_format held = format_by_content(file);
  if (held.foreign) refuse_foreign(file, "the file is", *held.foreign, {});
  if (held.ours && held.ours != tried) {
    file.fail_with(fmt::format("this is not a .{} file, but a .{} file; rename it, or give ",
                               format_name(tried), format_name(*held.ours)) +
                   hint(file_option::format, format_name(*held.ours)));
  }
}

file_format output_format(const std::string& path, const save_options& options) {
  const std::optional<file_format> format =
      options.format ? options.format : format_by_ending(path).ours;
  if (!format) {
    fail_with(fmt::format("{}: the name must end in {}, or .bin or .raw for raw bytes; or give ",
                          path, list_endings()) +
              hint(file_option::output_format));
  }
  const auto& takes = traits_of(*format).takes;
  if (!takes.layout && options.layout.value_or("aos") != layout("aos")) {
    fail(
        "{}: {} files hold one whole record after another (aos); for {}, write a .safetensors file",
        path, format_name(*format), options.layout->text());
  }
  if (!takes.ply_encoding && options.ply_encoding) {
    fail("{}: only a .ply file has a choice of encoding", path);
  }
  if (!takes.symmetry && options.symmetry != matrix_symmetry::general) {
    fail("{}: only a .mtx file has a symmetry", path);
  }
  if (!takes.index_base && options.index_base) {
    fail("{}: only a LIBSVM file has a choice of index base", path);
  }
  if (options.index_base > 1U) fail("the index base is 0 or 1, not {}", *options.index_base);
  return *format;
}

}  // namespace interlane::detail
