#pragma once

// What the library sees of a reader.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interlane/io/file.hpp"
#include "interlane/io/reader.hpp"
#include "interlane/io/writing_back.hpp"
#include "io/input_file.hpp"
#include "io/parts.hpp"

namespace interlane::detail {

struct reader_state {
  std::shared_ptr<const input_file> file;  ///< The sources borrow it.
  load_options options;                    ///< With the file's format.
  std::shared_ptr<source> whole;
  shared_source part;
  /// Whether it is all of `whole`, so that reading may take what that holds.
  bool is_whole = true;
  std::optional<hinted_text> obstacle = {};
  std::optional<std::string> note = {};  ///< From main_table().
  bool is_spent = false;                 ///< Whether reading has taken what `whole` held.
  /// The files whose records `part` has after this one's.
  std::vector<std::shared_ptr<const reader_state>> followers = {};

  std::vector<std::string> notes() const;
  /// Throws file_error if there is an obstacle, or it is spent.
  void require_readable() const;
  /// The same, and then the contents of `part`, with packed tables as they are read.
  contents readable() const;
  /// What a selection could name.
  std::vector<table_outline> outlines() const;
};

/// Runs `action`, and puts the path before the message of an argument_error.
template <class Action>
auto naming_file(const reader_state& state, const Action& action) {
  try {
    return action();
  } catch (const unknown_field_error& fault) {
    fail_with<unknown_field_error>(state.file->path() + ": " + hinted_text(fault));
  } catch (const unsupported_type_error& fault) {
    fail_with<unsupported_type_error>(state.file->path() + ": " + hinted_text(fault));
  } catch (const value_error&) {
    throw;  // It names the file already.
  } catch (const argument_error& fault) {
    fail_with(state.file->path() + ": " + hinted_text(fault));
  }
}

struct reader_access {
  static const reader_state& state(const reader& file) { return *file.state_; }
};

}  // namespace interlane::detail
