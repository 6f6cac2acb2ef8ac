#pragma once

// A traced program, and the time of its launches with its arrays in other layouts.

#include <map>

#include "profile/anchor.hpp"

namespace interlane::detail {

/// Arrays that the same code works on, and that must therefore have one layout.
struct array_family {
  std::vector<std::size_t> arrays;
  traced_type type;  ///< Its name is empty if no parameter gives one.
  bool has_names;    ///< Or else its fields go by offset.
};

/// A layout for each family.
using layout_choice = std::vector<layout>;

struct modelled_launch {
  std::size_t kernel;
  const traced_launch* traced;
  launch_shape shape;
  call_time arithmetic;
  std::vector<access_stream> streams;

  double measured_us() const { return static_cast<double>(traced->ns) / 1000; }
  /// That it stands for.
  double calls() const {
    return static_cast<double>(traced->stands_for_ns) / static_cast<double>(traced->ns);
  }
};

class program_model {
 public:
  /// `given` are structs that the user named. The trace must outlive the model.
  program_model(const trace_data& traced, std::vector<traced_type> given, const gpu_constants& gpu);
  program_model(const program_model&) = delete;
  program_model& operator=(const program_model&) = delete;

  const std::vector<found_array>& arrays() const { return arrays_; }
  const std::vector<array_family>& families() const { return families_; }
  const std::vector<modelled_launch>& launches() const { return launches_; }
  /// Nothing for an array of numbers.
  std::optional<std::size_t> family_of(std::size_t array) const { return family_of_[array]; }

  /// What all calls load and store.
  std::vector<double> bytes_by_array() const;

  layout_choice as_it_is() const { return layout_choice(families_.size(), "aos"); }

  std::size_t kernel_count() const { return traced_.kernels.size(); }
  /// Those that use a family, the longest first.
  const std::vector<std::size_t>& kernels_on(std::size_t family) const {
    return kernels_on_[family];
  }

  /// These times are of all calls.
  double measured_us(std::size_t kernel) const {
    return static_cast<double>(traced_.kernels[kernel].ns) / 1000;
  }
  double measured_us_on(std::size_t family) const;
  /// With `through_update`, the kernel's function runs through update() on each array that allows
  /// it.
  double kernel_us(std::size_t kernel, const layout_choice& choice, bool through_update = false);
  double total_us(const layout_choice& choice);

  /// As anchor::limit(). The kernel must have been sampled.
  std::string limit_of(std::size_t kernel, const layout_choice& choice);

 private:
  call_time time_of(std::size_t launch, const layout_choice& choice, bool through_update = false);
  /// The copies that Thrust makes of a program's records stay arrays of structs in any port.
  void set_scratch_aside();
  void form_families();
  const array_traffic& traffic_on(std::size_t launch, std::size_t array,
                                  const layout_choice& choice);
  std::optional<stream_traffic> updated(std::size_t launch, std::size_t array) const;
  std::vector<std::size_t> calls_before(const modelled_launch& own) const;
  call_claims claims_of(std::size_t launch, const layout_choice& choice);
  std::map<std::size_t, std::vector<reuse>> reuses_in(std::size_t launch,
                                                      const layout_choice& choice);

  const trace_data& traced_;
  const gpu_constants& gpu_;
  std::vector<traced_type> types_;
  std::vector<found_array> arrays_;
  std::vector<modelled_launch> launches_;
  std::vector<array_family> families_;
  std::vector<std::optional<std::size_t>> family_of_;
  /// For each launch, the streams of each array.
  std::vector<std::map<std::size_t, std::vector<const access_stream*>>> streams_;
  /// For each launch, the others that run between its calls: the latest first, and those of its
  /// own kernel last.
  std::vector<std::vector<std::size_t>> earlier_;
  std::map<std::tuple<std::size_t, std::size_t, std::string>, array_traffic> replayed_;
  std::vector<std::vector<std::size_t>> kernels_on_;
  /// For each kernel, the families that its time depends on, and its times by their layouts.
  std::vector<std::set<std::size_t>> families_near_;
  std::map<std::pair<std::size_t, std::string>, double> kernel_times_;
  std::vector<anchor> anchors_;
};

}  // namespace interlane::detail
