#pragma once

// What save(), writer, convert_file() and pack_file() share.

#include <functional>
#include <string>
#include <vector>

#include "interlane/io/file.hpp"
#include "io/output_file.hpp"
#include "io/parts.hpp"

namespace interlane::detail {

/// A file from its creation to its publication.
class file_in_progress {
 public:
  /// Throws if the options do not fit the path, or the file cannot be created.
  file_in_progress(const std::string& path, save_options options);

  file_format format() const { return format_; }
  const save_options& options() const { return options_; }
  output_file& output() { return output_; }

  /// Writes the header for `data` in the options' layout.
  sink& begin(contents data);
  /// What the header declares. It may have gained empty tables: see keep_tables_of_origin().
  const contents& declared() const { return data_; }

  /// begin(), and then all the data. `wanted` is what `from` holds, in any layouts, and with any
  /// tables packed. A value_error names the `input` that it is read from, or else this file.
  void fill(const source& from, contents wanted, device through = device::cpu,
            const std::string& input = {});

  /// `notes` are those of the input, and come before the file's own.
  file_contents publish(std::vector<std::string> notes = {});

 private:
  save_options options_;
  file_format format_;
  output_file output_;
  contents data_;
  std::unique_ptr<sink> sink_;
};

}  // namespace interlane::detail
