#pragma once

// Which layout is fastest for some kernels on a GPU, by how much, and why.

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/advise/gpu_model.hpp"
#include "interlane/advise/kernel_pattern.hpp"
#include "interlane/advise/timing.hpp"
#include "interlane/layout/layout.hpp"
#include "interlane/record/schema.hpp"

namespace interlane {

/// Options of advise() for a record and its kernels.
struct advise_options {
  gpu_model gpu = gpu_model::h100();
  /// The layout that the records have now. It is ranked too, and conversions start from it.
  layout current = "aos";
  /// The struct's name in C++.
  std::string type_name = "Record";
  /// Also compiles the kernels and times them on the current CUDA device.
  bool measure = false;
};

/// Its times are for one round, in which each kernel is called as often as its weight says.
struct layout_advice {
  interlane::layout layout;
  double predicted_us = 0;
  std::optional<timing> measured = {};
  /// Whether it is too near the fastest for the model to tell them apart.
  bool ties_with_best = false;
  /// After how many kernel calls a conversion on the GPU has paid for itself. Nothing unless this
  /// layout is clearly faster than the current one.
  std::optional<double> break_even_calls = {};
  std::string reason = {};    ///< One sentence.
  std::string cpp_type = {};  ///< Like `il::device_vector<Record, il::soa>`.
};

/// Staying with `aos`, and running the functions of some kernels through update() or generate().
struct update_advice {
  double predicted_us = 0;  ///< For one round.
  /// Whether it is about as fast as the best layout with a thread a record, or faster.
  bool ties_with_best = false;
  /// For each kernel `update` or `generate`, or empty where it stays as it is.
  std::vector<std::string> calls = {};
  std::string reason = {};  ///< One sentence.
};

/// What advise() returns: the layouts, ranked by their predicted times.
struct advice {
  /// The fastest prediction first. `aos`, `soa` and `aosoa:32` are always there.
  std::vector<layout_advice> layouts;
  /// Whether the kernels are so short that launching them takes most of the time.
  bool launch_bound = false;
  /// Sentences on the gain, ties, launch time and converting.
  std::vector<std::string> notes = {};

  // What was asked.
  std::optional<schema> record = {};
  std::size_t count = 0;
  std::vector<kernel_pattern> kernels = {};
  layout current = "aos";
  std::string gpu = {};          ///< The name of the modelled GPU.
  std::string measured_on = {};  ///< The name of the real one, if the kernels were timed.

  /// Nothing unless it is clearly faster than `aos` with a thread a record. It is never measured.
  std::optional<update_advice> through_update = {};

  const layout_advice& best() const { return layouts.front(); }

  /// The table and the notes, as `interlane advise` and `<<` print them.
  std::string text() const;

  /// One page, which runs no script and fetches nothing. It has the ranking as bars, and for each
  /// kernel a warp's picture in three layouts.
  std::string html() const;
};

/// Prints the ranking as a table.
std::ostream& operator<<(std::ostream& out, const advice& ranked);

/// Ranks the plain layouts, and groups of the fields that are used together. It needs no GPU unless
/// asked to measure. Throws argument_error for no records, no kernels, an unknown field, or a
/// record of more than max_leaves leaves.
advice advise(const schema& record, std::size_t count, const std::vector<kernel_pattern>& kernels,
              const advise_options& options = {});

/// The container for a struct of this name in a layout, like `il::device_vector<P, il::soa>`. A
/// field whose name is no C++ identifier gets one with underscores. Throws argument_error unless
/// `type_name` can only be a type's name, like `sim::Vec<float, 3>`.
std::string cpp_type(const schema& record, const layout& rule, std::string_view type_name);

}  // namespace interlane
