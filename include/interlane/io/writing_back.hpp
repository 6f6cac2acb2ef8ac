#pragma once

// A selection that read a file also writes it back:
//
//   const selection fields = "xyz=(X,Y,Z):f64(scale=0.01)";
//   save("copy.npy", load("survey.npy", {.fields = fields}), {.fields = fields});
//
// save(), writer and convert_file() see to that. This header is for a front that applies selections
// by itself, as Python does.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interlane/io/format.hpp"
#include "interlane/record/selection.hpp"

namespace interlane {

/// What is known of a table before its fields are chosen.
struct table_outline {
  std::string name = {};
  std::optional<schema> record = {};
  std::vector<std::string> lists = {};
  /// Any other fields, by name alone.
  std::vector<std::string> untyped = {};
  /// Loading notes there which types a selection changed.
  std::map<std::string, std::string> metadata = {};
};

/// The selection that saving applies to these tables when it is given `fields`. That is the inverse
/// if the tables have what `fields` makes, rather than what it takes. An entry that undoes a change
/// gets the `stored` type that loading noted, unless it names one.
///
/// Throws argument_error if the inverse is needed and there is none, or if raw bytes would be
/// written in a type that is only a guess.
selection selection_to_save(const selection& fields, const std::vector<table_outline>& tables,
                            file_format format);

/// The table's metadata, without what loading noted of fields that `fields` drops, renames or
/// computes anew.
std::map<std::string, std::string> metadata_after(const selection& fields,
                                                  const table_outline& table);

}  // namespace interlane
