#pragma once

// A trace's contents. docs/profiling.md describes them as JSON, with the same names.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interlane/profile/trace.hpp"
#include "interlane/record/schema.hpp"
#include "profile/collector/protocol.hpp"

namespace interlane::detail {

/// A load, a store, or both for an atomic.
struct traced_instruction {
  std::uint64_t pc = 0;  ///< From the start of the kernel.
  std::uint32_t bytes = 0;
  bool reads = false;
  bool writes = false;
  std::uint32_t used_bytes = 0;  ///< A bit for each.
  std::uint64_t low = 0;         ///< Its least and greatest address, in far more warps than were
  std::uint64_t high = 0;        ///< sampled.
  std::string source = {};       ///< Like `fluid.cu:128`, or empty.
  /// The fewest cycles that a patched warp took to get here from its last access, or 0: from an
  /// earlier instruction, and round a loop.
  std::uint64_t cycles = 0;
  std::uint64_t loop_cycles = 0;

  bool is_atomic() const { return reads && writes; }
};

struct traced_request {
  std::uint32_t instruction = 0;
  std::uint32_t lanes = 0;                    ///< A bit for each that took part.
  std::vector<std::uint64_t> addresses = {};  ///< Of those lanes.
};

struct traced_warp {
  std::uint64_t block = 0;                     ///< The same for warps of one block.
  std::vector<std::uint64_t> executions = {};  ///< Of each instruction.
  std::vector<traced_request> requests = {};   ///< The first of those, in their order.
};

/// An argument of a kernel.
struct traced_pointer {
  std::uint64_t address = 0;
  std::string type = {};  ///< What it points to.
};

struct traced_launch {
  std::uint64_t call = 0;
  std::uint64_t ns = 0;
  std::uint64_t stands_for_ns = 0;  ///< The time of all the calls that are taken to be like it.
  std::uint64_t blocks = 0;
  std::uint64_t block_threads = 0;
  std::uint64_t registers = 0;
  std::uint64_t shared_bytes = 0;
  std::vector<traced_pointer> pointers = {};
  std::vector<live_allocation> allocations = {};  ///< By address.
  std::vector<traced_instruction> instructions = {};
  std::vector<traced_warp> warps = {};
};

struct traced_kernel {
  std::string name;  ///< With its parameters.
  std::uint64_t calls = 0;
  std::uint64_t ns = 0;
  std::uint64_t first_ns = 0;  ///< From the start of the program's first kernel.
  std::uint64_t last_ns = 0;
  std::uint64_t repeats = 0;  ///< The calls that came straight after one of its own.
  std::vector<traced_launch> launches = {};
};

/// A struct in the program's debug information.
struct traced_type {
  std::string name;
  schema record;
  std::vector<std::string> lines = {};  ///< The INTERLANE_RECORD lines that give this record.
};

struct trace_data {
  std::string program;
  std::string gpu = {};
  bool partial = false;
  std::vector<std::string> notes = {};
  std::vector<traced_type> types = {};
  std::vector<traced_kernel> kernels = {};  ///< The longest first.

  static const trace_data& of(const trace& held) { return *held.data_; }
  trace into_trace() && { return trace(std::make_shared<const trace_data>(std::move(*this))); }
};

// These bound a trace, and so the time that its analysis takes.
inline constexpr std::size_t most_traced_kernels = 1024;
inline constexpr std::size_t most_traced_launches = 192;
inline constexpr std::size_t most_traced_instructions = 16'384;
inline constexpr std::size_t most_traced_requests = 100'000;

/// Throws argument_error if the text is no trace.
trace_data parse_trace(std::string_view text);

}  // namespace interlane::detail
