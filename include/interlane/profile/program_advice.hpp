#pragma once

// Which layouts a traced program should use, and what it would gain.

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "interlane/advise/advise.hpp"
#include "interlane/advise/header.hpp"
#include "interlane/profile/trace.hpp"

namespace interlane {

/// A struct of the program, as record_from_header() gives it.
struct named_record {
  std::string type_name;
  header_record found;
};

/// Options of advise() for a trace.
struct trace_options {
  gpu_model gpu = gpu_model::h100();
  /// They name the arrays that have their type or their size, before the trace's own do.
  std::vector<named_record> structs = {};
};

/// What a kernel does to an array in one order. It may have several, as for its own record and its
/// neighbours'.
struct array_use {
  std::size_t kernel = 0;              ///< Its index in program_advice::kernels.
  std::vector<std::string> read = {};  ///< Names of fields, or of leaves where it takes only some.
  std::vector<std::string> written = {};
  access_order order = access_order::linear;
  std::size_t stride = 1;               ///< In records, for `strided`.
  double visits = 1;                    ///< The records that a thread takes.
  std::vector<std::string> lines = {};  ///< Like `fluid.cu:128`, if it was built with -lineinfo.
};

/// One of a program's arrays of structs: how the kernels use it, and which layout it should have.
struct array_advice {
  /// Its fields are named by their offsets, like `at_12`, unless `has_names`.
  schema record;
  std::size_t count = 0;
  std::string type_name = {};  ///< Empty if it is not known.
  bool has_names = false;
  /// Arrays of one struct, or that one instruction works on, have one number and get one layout.
  std::size_t family = 0;
  double traffic_share = 0;  ///< Of the bytes that all kernels load and store.
  std::vector<array_use> uses = {};

  /// The layout to use. It stays `aos` unless another is clearly faster.
  layout best = "aos";
  double predicted_speedup = 1;  ///< Of all kernels, by `best` for its family.
  /// What to write for `best`: the macros that the struct needs, then the container's type.
  std::vector<std::string> code = {};
  /// The fastest first. Each time is that of all kernels, with the other families as advised.
  std::vector<layout_advice> layouts = {};
};

/// One of a program's kernels: its measured time, and its predicted time with the advised layouts.
struct kernel_advice {
  std::string name;       ///< Without its parameters.
  std::string signature;  ///< With them.
  std::size_t calls = 0;
  double measured_us = 0;   ///< Of all its calls.
  double predicted_us = 0;  ///< The same with the advised layouts.
  /// What limits it as it is, in a word or two. Empty if its accesses were not sampled.
  std::string limit = {};
  /// Its time through update() with no change of layout, if that is clearly less.
  std::optional<double> through_update_us = {};
};

/// What advise() returns for a trace.
struct program_advice {
  std::string program;
  std::string gpu;  ///< That it ran on.
  bool partial = false;
  std::vector<array_advice> arrays = {};    ///< Those of structs, the busiest first.
  std::vector<kernel_advice> kernels = {};  ///< The longest first.
  /// Of all kernels together. It is 1 if the advice is to leave the program as it is.
  double predicted_speedup = 1;
  std::string verdict = {};             ///< One sentence.
  std::vector<std::string> notes = {};  ///< On what the trace lacks.

  /// As `interlane profile` and `<<` print it.
  std::string text() const;

  /// One object, as `--json` prints it.
  std::string json() const;

  /// One page, which runs no script and fetches nothing. It has the kernels' times, and for each
  /// array a map of fields by kernels and the ranking.
  std::string html() const;
};

/// Prints the advice as `interlane profile` does.
std::ostream& operator<<(std::ostream& out, const program_advice& given);

/// It needs no GPU. Throws argument_error for a struct's name that no type can have.
program_advice advise(const trace& traced, const trace_options& options = {});

}  // namespace interlane
