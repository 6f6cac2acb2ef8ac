#pragma once

// The order of one call among other work on the GPU. It ends in C++, since Ctrl-C could stop an
// __exit__() written in Python before it had marked the blocks.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "binding.hpp"

namespace interlane::python {

/// The package derives its `Work` from this. Only fate_of() may be called without the GIL.
class ordered_work : public work {
 public:
  bool stream_is_given = false;
  /// Whether finish() waits on the host.
  bool waits = false;
  /// What must live until finish().
  nb::list held;
  /// Functions to call at least once at the end, unless the call was refused and so wrote nothing.
  nb::list on_written;

  /// Notes a block that the call reads or writes.
  void use_block(nb::handle used);
  /// Notes a block that the call has made, after await_blocks().
  void own_block(nb::handle made);
  /// Notes an array or a block on the host that the caller gets only if the call succeeds.
  void own_buffer(nb::handle made);
  unfinished_output fate_of(const dynamic_view& destination) const;

  /// Makes the call's stream wait for the work on the blocks so far. Returns whether that meant the
  /// work of all streams.
  bool await_blocks();
  /// Makes the call's stream wait for `lender`.
  void await_stream(std::uintptr_t lender) const;
  /// Has finish() make `lender` wait for the call. Returns false if it would already.
  bool hold_back(std::uintptr_t lender);

  void finish();

 private:
  void hand_back();

  std::vector<nb::object> blocks_;  ///< Those on the GPU.
  std::size_t awaited_blocks_ = 0;
  std::vector<std::uintptr_t> lenders_;
  std::vector<std::span<const std::byte>> own_buffers_;
};

}  // namespace interlane::python
