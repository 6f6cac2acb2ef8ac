#pragma once

// What the library sees of a selection.

#include <vector>

#include "base/scanner.hpp"
#include "interlane/record/selection.hpp"
#include "record/pieces.hpp"

namespace interlane::detail {

struct selected_bytes {
  schema source;
  std::vector<piece> pieces;  ///< From `source` to the selected record.
};

struct selected_access {
  /// With `padded`, the fields are laid out by C's rules.
  static selected resolve(const selection& chosen, const std::optional<schema>& record,
                          const selection_options& table, bool padded);

  /// Null if no field of fixed size was chosen.
  static const selected_bytes* bytes(const selected& chosen) { return chosen.bytes_.get(); }
};

/// Whether a bare name may have spaces inside, or white space ends the selection, as it does among
/// a kernel's settings.
enum class name_spaces { allowed, end_selection };

/// Reads one entry. The caller reads the commas between entries.
selection_entry read_selection_entry(scanner& in, name_spaces spaces);

/// A name as read_selection_entry() reads it.
std::string print_selection_name(std::string_view name, name_spaces spaces);
std::string print_selection(const selection& chosen, name_spaces spaces);

}  // namespace interlane::detail
