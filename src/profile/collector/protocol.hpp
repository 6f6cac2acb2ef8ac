#pragma once

// What the library and the collector tell each other. CUDA's driver loads the collector into the
// user's program. Both sides are built together, so they exchange plain structs, through files in
// one temporary folder:
//
//   first run    collector -> times.PID      each kernel's calls and times, from CUPTI
//                library   -> plan           the calls to sample
//   second run   collector -> samples.PID    their accesses, from the Sanitizer API
//                collector -> cubin.PID.N    each module that has source lines

#include <cstdint>
#include <istream>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

#include "profile/collector/book.hpp"

namespace interlane::detail {

inline constexpr const char* folder_variable = "INTERLANE_COLLECTOR_FOLDER";
/// The path of NVIDIA's library for this run. The folder has a plan only in the second.
inline constexpr const char* library_variable = "INTERLANE_COLLECTOR_LIBRARY";

struct timed_call {
  std::uint64_t number = 0;  ///< Among the calls of its kernel, from 0.
  std::uint64_t ns = 0;
  std::uint32_t registers = 0;     ///< Of a thread.
  std::uint32_t shared_bytes = 0;  ///< Of a block.
};

struct kernel_totals {
  std::uint64_t calls = 0;
  std::uint64_t ns = 0;
  std::uint64_t first_ns = 0;  ///< When its first call began.
  std::uint64_t last_ns = 0;   ///< When its last call ended.
  std::uint64_t calls_in_graphs = 0;
  std::uint64_t repeats = 0;  ///< The calls that came straight after one of its own.
};

struct timed_kernel {
  std::string name;  ///< Mangled.
  kernel_totals totals = {};
  std::vector<timed_call> calls = {};  ///< A fair sample of them.

  bool exchange(auto& file) { return file(name) && file(totals) && file(calls); }
};

struct planned_kernel {
  std::string name;
  std::vector<std::uint64_t> calls = {};     ///< Their numbers, in order.
  std::vector<std::uint32_t> pointers = {};  ///< Which of its parameters are pointers.
  std::uint32_t range_step = 1;              ///< As in `book`.
  std::uint32_t in_graphs = 0;

  bool exchange(auto& file) {
    return file(name) && file(calls) && file(pointers) && file(range_step) && file(in_graphs);
  }
};

struct live_allocation {
  std::uint64_t serial = 0;  ///< Tells apart those that had the same address.
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

struct launch_facts {
  std::uint64_t call = 0;
  std::uint64_t blocks = 0;
  std::uint64_t first_pc = 0;
  std::uint32_t block_threads = 0;
  std::uint32_t cubin = 0;          ///< The N of its file, or 0.
  std::uint64_t calls_in_book = 1;  ///< More where a graph calls the kernel several times.
};

struct logged_warp {
  std::uint32_t index = 0;                     ///< In the book.
  std::vector<std::uint32_t> executions = {};  ///< Of each instruction.
  std::vector<logged_request> requests = {};

  bool exchange(auto& file) { return file(index) && file(executions) && file(requests); }
};

/// A book without its empty slots.
struct logged_launch {
  std::string kernel;
  launch_facts facts = {};
  std::vector<std::uint64_t> pointers = {};  ///< As planned, or none if they were not seen.
  std::vector<live_allocation> allocations = {};
  std::vector<logged_instruction> instructions = {};
  std::vector<logged_warp> warps = {};

  bool exchange(auto& file) {
    return file(kernel) && file(facts) && file(pointers) && file(allocations) &&
           file(instructions) && file(warps);
  }
};

/// times.PID is this, and is replaced as the program goes on.
struct timing_report {
  std::string program;  ///< The path of the process's executable.
  std::string fault = {};
  std::vector<timed_kernel> kernels = {};

  bool exchange(auto& file) { return file(program) && file(fault) && file(kernels); }
};

/// samples.PID is a series of these, each with a fault or a launch.
struct sampling_report {
  std::string fault;
  logged_launch launch = {};

  bool exchange(auto& file) { return file(fault) && file(launch); }
};

/// Moves values to or from a binary stream. A call returns whether the whole value was moved.
template <class Stream>
class binary_file {
 public:
  explicit binary_file(Stream& stream) : stream_(stream) {}

  template <class Value>
  bool operator()(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      return move_bytes(&value, sizeof value);
    } else if constexpr (requires { value.size(); }) {
      std::uint64_t size = value.size();
      if (!(*this)(size) || size > most_items) return false;
      value.resize(size);
      for (auto& item : value) {
        if (!(*this)(item)) return false;
      }
      return true;
    } else {
      return value.exchange(*this);
    }
  }

 private:
  static constexpr std::uint64_t most_items = 1 << 20;

  bool move_bytes(void* bytes, std::streamsize size) {
    if constexpr (std::is_base_of_v<std::istream, Stream>) {
      return stream_.read(static_cast<char*>(bytes), size).good();
    } else {
      return stream_.write(static_cast<const char*>(bytes), size).good();
    }
  }

  Stream& stream_;
};

}  // namespace interlane::detail
