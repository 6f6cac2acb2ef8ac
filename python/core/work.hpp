#pragma once

// The order of one call among other work on the GPU. It ends in C++, since Ctrl-C could stop an
// __exit__() written in Python before it had marked the blocks.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "binding.hpp"

namespace interlane::python {

/// The package derives its `Work` from this. All of it needs the GIL.
class ordered_work : public work {
 public:
  /// Whether the description of the call holds for any values in its arrays, and ran no job.
  bool is_repeatable = true;
  /// Whether finish() waits on the host.
  bool waits = false;
  /// What must live until finish().
  nb::list held;
  /// PyTorch is told of these at the end, unless the call was refused and so wrote nothing.
  nb::list written_tensors;

  /// Without this the call runs on the current stream of its first array's library.
  void give_stream(std::uintptr_t given);
  /// Notes that the call uses a GPU, or with `no_gpu` nothing. Returns its argument.
  int use_gpu(int index);
  /// Notes the stream on which an array's library works, or nothing if that is unknown.
  void follow(std::optional<std::uintptr_t> lender);

  /// Notes a block that the call reads or writes.
  void use(nb::handle used);
  /// Notes a block that the call has made, after start().
  void own_block(nb::handle made);

  /// Makes the call's stream wait for the work on the blocks so far. Call it before queueing
  /// anything.
  void start();

  /// A call that `was_refused` has written nothing.
  void finish(bool was_refused);

  /// Gives what `step` does, and finishes whether or not that throws.
  template <class Step>
  nb::object enclose(const Step& step) {
    nb::object made;
    try {
      made = step();
    } catch (const argument_error&) {
      finish(true);
      throw;
    } catch (const std::exception&) {
      finish(false);
      throw;
    }
    finish(false);
    return made;
  }

 private:
  /// Has finish() make `lender` wait for the call. Returns false if it would already.
  bool hold_back(std::uintptr_t lender);
  void hand_back();
  void end_on_gpu();

  bool stream_is_given_ = false;
  bool stream_is_settled_ = false;
  std::vector<nb::object> blocks_;  ///< Those on the GPU.
  std::size_t awaited_blocks_ = 0;
  std::vector<std::uintptr_t> lenders_;
};

}  // namespace interlane::python
