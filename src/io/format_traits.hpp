#pragma once

// What the rest of the library knows of a file format. Each format defines `NAME_format` beside
// its code, and has a line in the table in interlane/io/format.hpp.

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "interlane/io/file.hpp"
#include "io/file_ends.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/stream.hpp"

namespace interlane::detail {

/// Sparse rows in text are parsed either twice in bounded memory, or once and held whole.
enum class reading { streamed, whole };

struct format_traits {
  file_format id;
  std::string_view name;
  std::string_view endings;  ///< Like `.libsvm .svm`. Messages suggest the first.

  /// Whether a file's content has this format. Null if nothing tells.
  bool (*recognises)(const file_ends&) = nullptr;
  /// The format has no signature, so those of other programs' formats are tried first.
  bool is_guessed = false;
  bool may_be_empty = false;

  /// These may throw argument_error, to which inspect_source() and open_sink() add the path.
  std::unique_ptr<source> (*source_of)(const input_file&, const load_options&, reading) = nullptr;
  std::unique_ptr<sink> (*sink_of)(output_file&, const contents&, const save_options&) = nullptr;

  std::string_view name_for_unnamed_table = {};
  std::string_view comment_mark = {};  ///< What starts a comment line, if it keeps `comments_key`.

  /// What it has a place for. Saving tells of the rest in notes.
  struct {
    bool several_tables = false;
    bool any_metadata = false;
    bool ply_comments = false;
    bool byte_order = false;   ///< Otherwise its sink is given records in this machine's.
    bool schema = true;        ///< Otherwise its reader must be given the record.
    bool matrix_width = true;  ///< Also set if its sink refuses a matrix, or has its own note.
  } holds = {};

  /// The members of save_options that it takes.
  struct {
    bool layout = false;
    bool ply_encoding = false;
    bool symmetry = false;
    bool index_base = false;
  } takes = {};
};

#define INTERLANE_DECLARE_TRAITS(name) extern const format_traits name##_format;
INTERLANE_FILE_FORMATS(INTERLANE_DECLARE_TRAITS)
#undef INTERLANE_DECLARE_TRAITS

std::span<const format_traits* const> all_formats();
const format_traits& traits_of(file_format format);

inline std::string_view format_name(file_format format) { return traits_of(format).name; }

}  // namespace interlane::detail
