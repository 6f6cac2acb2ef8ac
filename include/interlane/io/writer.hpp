#pragma once

// Writes a file from records that are never all in memory: from batches, or from another file.
// As with save(), the file appears whole or not at all.

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"

namespace interlane {

namespace detail {
class writer_state;
}

/// Takes tables batch by batch. Without finish(), no file appears and an old one stays.
///
///     writer out("run.npy");
///     while (simulation.step()) out.write(simulation.hits());
///     out.finish();
class writer {
 public:
  /// A file's header needs the number of records, so the batches wait in a temporary file beside
  /// it, and finish() copies them. Tables may take turns, and stand in the order of their first.
  explicit writer(const std::filesystem::path& path, const save_options& options = {},
                  std::map<std::string, std::string> metadata = {});

  /// With the tables known, as from reader::contents(), each batch goes straight into the file.
  /// They are written in this order, with exactly these counts of records and values. If there
  /// is only one, batches need not name it.
  writer(const std::filesystem::path& path, std::vector<table_info> tables,
         const save_options& options = {}, std::map<std::string, std::string> metadata = {});

  writer(writer&& other) noexcept;
  writer& operator=(writer&& other) noexcept;
  ~writer();

  /// Appends records of any layout, byte order and device to a table, and has finished with their
  /// memory on return. The options' `fields` are selected from each batch. Throws argument_error,
  /// with nothing written, if they have other fields than the table. After a failure in the middle
  /// of a batch, every call throws.
  void write(const csr_view& batch, const std::string& table = {});
  void write(const dynamic_view& records, const std::string& table = {}) {
    write(csr_view{records}, table);
  }

  /// Puts the file in its place, and describes it.
  file_contents finish();

 private:
  std::unique_ptr<detail::writer_state> state_;
};

/// Streams a file, or a part of one, into another in bounded memory, and describes that. `to` may
/// be the same file, unless it would lose a table. Without a layout in the options, a
/// `.safetensors` file gets `columns`, or that of a `.safetensors` input.
///
/// With `through` as `cuda`, each batch passes through the GPU. The file is the same.
file_contents convert_file(const reader& from, const std::filesystem::path& to,
                           const save_options& options = {}, device through = device::cpu);

/// Options of pack_file().
struct pack_file_options {
  pack_options packing = {};
  /// Where the records are packed. The file is the same.
  interlane::device device = interlane::device::cpu;
  /// Writes the arrays of to_sliced_ell() instead, as the tables `offsets`, `indices`, `values` and
  /// `order`, with the metadata `rows`, `columns`, `entries` and `slice_size`.
  bool sliced_ell = false;
};

/// Reads a file whole, and writes it as `.safetensors` whatever the ending: each table with lists
/// packed, and the others as `columns`.
file_contents pack_file(reader from, const std::filesystem::path& to,
                        const pack_file_options& options = {});

/// Writes these bytes as a file, such as a report, in the same safe way.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// For the signal handler of a program that writes one file at a time. On most file systems an
/// unfinished file has no name and vanishes by itself; on the others this removes it.
void remove_unfinished_file() noexcept;

}  // namespace interlane
