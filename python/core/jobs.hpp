#pragma once

// The library's part of a call, once the package has described and checked its arguments.

#include <optional>
#include <string>
#include <vector>

#include "work.hpp"

namespace interlane::python {

enum class job_kind {
  zeros,
  concat,  ///< With one source it converts.
  gather,
  scatter,
  sort_by_key,
  bin_by_key,
  copy_if,
  remove_copy_if,
  // These take each batch of a list as two sources, its offsets and its values. They give new
  // offsets, or for a matrix lengths, and values.
  concat_lists,
  gather_list,
  pad_list,
};

/// All of a job but the records that it is given.
struct job {
  job_kind kind;
  /// The RecordType and the arrangement of each new result, and where those go.
  std::vector<std::pair<nb::object, nb::object>> results = {};
  int gpu = no_gpu;
  /// Of a result whose size the operands do not tell, or the width of a matrix.
  std::optional<std::size_t> size = {};
  std::string list_name = {};
  std::string fill = {};  ///< The bytes of one item.
  bool truncates = false;
};

struct job_views {
  std::vector<dynamic_view> sources = {};
  std::optional<dynamic_view> out = {};
  std::optional<dynamic_view> numbers = {};  ///< Indices, keys or a mask.
};

/// Starts the work, and gives a Stored, a pair of them for a list, or True if nothing is new. It
/// has finished with host memory on return.
nb::object run(const job& what, const job_views& views, ordered_work& call);

}  // namespace interlane::python
