#pragma once

// Loads and saves whole files. reader.hpp and writer.hpp work on parts and batches.

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interlane/base/device.hpp"
#include "interlane/device/cuda.hpp"
#include "interlane/io/dataset.hpp"
#include "interlane/io/format.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/ragged/packed_vector.hpp"
#include "interlane/record/schema.hpp"
#include "interlane/record/selection.hpp"
#include "interlane/view/dynamic_view.hpp"

namespace interlane {

/// Options of load().
struct load_options {
  /// Without one, the records keep the layout that they have in the file.
  std::optional<interlane::layout> layout = {};
  interlane::device device = interlane::device::cpu;
  /// Only these tables.
  std::vector<std::string> tables = {};
  /// Only these fields and lists, and only the tables that have one of them. `vertex.x` names a
  /// field of one table. A default type, as in `:f32`, also applies to the values of lists.
  selection fields = {};
  /// What a file of raw bytes holds, one record after another.
  std::optional<schema> record = {};
  /// As in convert_options.
  unsigned threads = 0;
  /// Without one, the ending or the content decides. `raw` reads any file as `record`.
  std::optional<file_format> format = {};
};

/// Options of load_packed().
struct load_packed_options {
  /// Needed only if several tables are packed.
  std::string table = {};
  interlane::device device = interlane::device::cpu;
};

/// How a file is written.
struct save_options {
  /// Only `.safetensors` holds a layout other than `aos`. Without one, records keep their own
  /// there, and memory described field by field becomes `columns`.
  std::optional<interlane::layout> layout = {};
  /// Without one, that of the PLY that the data came from, or else binary and little-endian.
  std::optional<interlane::ply_encoding> ply_encoding = {};
  /// For `.mtx`. Any but `general` writes one half, and is refused if the matrix lacks it.
  matrix_symmetry symmetry = matrix_symmetry::general;
  /// As in convert_options.
  unsigned threads = 0;
  /// Records on the GPU are read after the work that is already on this stream, or without one,
  /// on any.
  cuda_stream stream = nullptr;
  /// For LIBSVM: 0 or 1, which is added to each index. Without one they are written as they are.
  std::optional<unsigned> index_base = {};
  /// Without one, the ending decides.
  std::optional<file_format> format = {};
  /// As in load_options. The selection that loaded the data writes it back: see writing_back.hpp.
  selection fields = {};
  /// Is told the fraction of the data that is written, after each few megabytes.
  std::function<void(double)> progress = {};
  /// Sees the notes just before the file appears, and may throw to prevent that.
  std::function<void(const std::vector<std::string>&)> review = {};
};

/// The format that saving would write. Throws argument_error if nothing tells it, or if the options
/// do not fit it.
file_format format_to_save(const std::filesystem::path& path, const save_options& options = {});

/// Reads a file. Values arrive in this machine's byte order, and are in place on return. Packed
/// tables arrive unpacked.
///
/// Throws file_error if the file is unreadable, is malformed or changes meanwhile, argument_error
/// if the options do not fit it, and value_error for a value that `fields` cannot change.
dataset load(const std::filesystem::path& path, const load_options& options = {});

/// Writes a file through buffers of bounded size. It appears whole or not at all. Returns a
/// sentence for each thing that it left out or made up.
///
/// Throws argument_error if the format cannot hold a table, a list or a field, or if the data
/// came from this file and lacks one of its tables. Only metadata and empty tables are left out
/// where the format has no place for them.
std::vector<std::string> save(const std::filesystem::path& path, const dataset& data,
                              const save_options& options = {});

/// The same for one table without a name, which a PLY calls `vertex`.
std::vector<std::string> save(const std::filesystem::path& path, const dynamic_view& records,
                              const save_options& options = {});

/// The same for borrowed tables, in any number of batches and in either byte order. `metadata` is
/// the file's, and each table's own is kept with that table.
std::vector<std::string> save(const std::filesystem::path& path,
                              const std::vector<table_view>& tables,
                              const save_options& options = {},
                              const std::map<std::string, std::string>& metadata = {});
std::vector<std::string> save(const std::filesystem::path& path, const table_view& rows,
                              const save_options& options = {});

/// A `.safetensors` file keeps the records packed. The other formats get them unpacked.
std::vector<std::string> save(const std::filesystem::path& path, const dynamic_packed& packed,
                              const save_options& options = {}, const std::string& name = {},
                              const std::map<std::string, std::string>& metadata = {});

template <class T>
std::vector<std::string> save(const std::filesystem::path& path, const packed_vector<T>& packed,
                              const save_options& options = {}) {
  return save(path, packed.dynamic(), options);
}

/// Reads a packed table of a `.safetensors` file as it is, and checks every offset and length.
dynamic_packed load_packed(const std::filesystem::path& path,
                           const load_packed_options& options = {});

}  // namespace interlane
