#pragma once

// The second half of the model: how long a kernel's traffic takes on one GPU.

#include <array>
#include <cstddef>
#include <initializer_list>
#include <string>

#include "advise/traffic.hpp"
#include "interlane/advise/gpu_model.hpp"

namespace interlane::detail {

/// Each time in picoseconds is for the whole GPU at full load: the inverse of a rate.
struct gpu_constants {
  std::string name;
  double multiprocessors = 0;
  double resident_threads = 0;
  double l2_bytes = 0;
  double launch_us = 0;           ///< From one empty kernel to the next on a stream.
  double thread_ps = 0;           ///< To start a thread.
  double l1_pass_ps = 0;          ///< One pass of a request through L1's banks.
  double l2_tag_ps = 0;           ///< To find a line in L2.
  double l2_load_ps = 0;          ///< A sector from L2.
  double l2_store_ps = 0;         ///< A sector to L2.
  double l2_line_ps = 0;          ///< The message that carries a line's sectors to L2.
  double contended_store_ps = 0;  ///< More, if other threads have loaded the line and store too.
  double dram_byte_ps = 0;        ///< In a stream.
  double scattered_read_ps = 0;   ///< These are the costs of the same names in `traffic`.
  double scattered_update_ps = 0;
  double scattered_write_ps = 0;
  double stalled_store_ps = 0;

  static const gpu_constants& of(const gpu_model& model) { return *model.constants_; }
  gpu_model model() const { return gpu_model(*this); }
};

struct named_constant {
  const char* name;
  double gpu_constants::* value;
  bool fitted;  ///< The others come from the driver.
};

inline constexpr named_constant named_constants[] = {
    {"multiprocessors", &gpu_constants::multiprocessors, false},
    {"resident_threads", &gpu_constants::resident_threads, false},
    {"l2_bytes", &gpu_constants::l2_bytes, false},
    {"launch_us", &gpu_constants::launch_us, true},
    {"thread_ps", &gpu_constants::thread_ps, true},
    {"l1_pass_ps", &gpu_constants::l1_pass_ps, true},
    {"l2_tag_ps", &gpu_constants::l2_tag_ps, true},
    {"l2_load_ps", &gpu_constants::l2_load_ps, true},
    {"l2_store_ps", &gpu_constants::l2_store_ps, true},
    {"l2_line_ps", &gpu_constants::l2_line_ps, true},
    {"contended_store_ps", &gpu_constants::contended_store_ps, true},
    {"dram_byte_ps", &gpu_constants::dram_byte_ps, true},
    {"scattered_read_ps", &gpu_constants::scattered_read_ps, true},
    {"scattered_update_ps", &gpu_constants::scattered_update_ps, true},
    {"scattered_write_ps", &gpu_constants::scattered_write_ps, true},
    {"stalled_store_ps", &gpu_constants::stalled_store_ps, true},
};

enum class bottleneck { launch, threads, l1, l2_loads, l2_stores, dram_bytes, dram_scatter };

struct prediction {
  double microseconds;
  bottleneck limit;
};

/// The largest of the times, and somewhat more where another comes near it: units that work side by
/// side never overlap perfectly. A greater `sharpness` is nearer to the plain maximum.
double overlapped(std::initializer_list<double> times, double sharpness);

/// How long each unit of the GPU is busy, in picoseconds. The times of several arrays add up.
struct busy_times {
  double threads = 0;
  double l1 = 0;
  double l2_tags = 0;
  double l2_loads = 0;
  double l2_stores = 0;
  double dram_bytes = 0;
  double dram_scatter = 0;

  busy_times& operator+=(const busy_times& other);
  busy_times& operator*=(double factor);
  /// Without the launch.
  prediction together() const;
};

struct traffic_scale {
  double records;
  /// Above 1 for a few blocks, which have only their own multiprocessors' share of the caches'
  /// rates.
  double crowding;
  double cached_bytes;  ///< All that competes for L2.
};

busy_times time_units(const gpu_constants& gpu, const traffic& moved, access_order order,
                      const traffic_scale& scale);

/// For one call among many, so that data which fits in L2 is found there.
prediction predict(const gpu_constants& gpu, const traffic& moved, access_order order,
                   std::size_t count);

}  // namespace interlane::detail
