#pragma once

// The file formats, and what they share. Each has a source and a sink in files of its own.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/io/file.hpp"
#include "io/format_choice.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// Sparse rows in text are parsed either twice in bounded memory, or once and held whole.
enum class reading { streamed, whole };

/// Reads the header and checks it against the file, which must outlive the source. Packed tables
/// are read whole.
std::unique_ptr<source> inspect_source(const input_file& file, const load_options& options,
                                       reading way = reading::streamed);

/// The same, and then source::choose_fields().
std::unique_ptr<source> open_source(const input_file& file, const load_options& options,
                                    reading way = reading::streamed);

/// What load() does with an open source, which must not be read afterwards.
dataset read_dataset(source& from, const load_options& options);

/// What save() does.
std::vector<std::string> save_source(const std::string& path, const source& from,
                                     const save_options& options, const note_reader& review = {});
std::vector<std::string> save_packed(const std::string& path, const std::string& name,
                                     const dynamic_packed& packed,
                                     const std::map<std::string, std::string>& metadata,
                                     const save_options& options, const note_reader& review = {});

/// Writes the header, and notes what the format has no place for. The file and `data` must outlive
/// the sink. `data` may gain empty tables: see keep_tables_of_origin().
std::unique_ptr<sink> open_sink(output_file& file, file_format format, contents& data,
                                const save_options& options);

/// The table to put in a file that holds one. Refuses to lose any records.
const table_info& only_filled_table(std::string_view format, const contents& data);
/// The same for a file of fixed-size fields.
const table_info& only_table(file_format format, const contents& data);

// These may throw argument_error, to which open_source() and open_sink() add the path.
std::unique_ptr<source> ply_source(const input_file& file);
std::unique_ptr<source> npy_source(const input_file& file);
std::unique_ptr<source> safetensors_source(const input_file& file, unsigned threads);
std::unique_ptr<source> raw_source(const input_file& file, const schema& record);
std::unique_ptr<source> libsvm_source(const input_file& file, unsigned threads);
std::unique_ptr<source> mtx_source(const input_file& file, unsigned threads);

std::unique_ptr<sink> ply_sink(output_file& file, const contents& data,
                               std::optional<ply_encoding> encoding);
std::unique_ptr<sink> npy_sink(output_file& file, const contents& data);
std::unique_ptr<sink> safetensors_sink(output_file& file, const contents& data);
std::unique_ptr<sink> raw_sink(output_file& file, const contents& data);
std::unique_ptr<sink> libsvm_sink(output_file& file, const contents& data,
                                  std::optional<unsigned> index_base);
std::unique_ptr<sink> mtx_sink(output_file& file, const contents& data, matrix_symmetry symmetry);

}  // namespace interlane::detail
