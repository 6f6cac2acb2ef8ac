#pragma once

// How a front stops a long call, as Python does on Ctrl-C. The front opens a scope on the calling
// thread, and the library polls between the steps of its work. A poll stops the call by throwing,
// so it belongs only where abandoning the work leaves the caller's data as it was.

namespace interlane::detail {

/// What a front does with the destination of a call that was stopped.
enum class unfinished_output { kept, discarded };

class interruption_scope {
 public:
  /// Polls on this thread call `check` while the scope lives. With null they do nothing, which
  /// protects a step that must finish once it has begun.
  explicit interruption_scope(void (*check)(), unfinished_output output = unfinished_output::kept);
  interruption_scope(const interruption_scope&) = delete;
  interruption_scope& operator=(const interruption_scope&) = delete;
  ~interruption_scope();

 private:
  void (*outer_)();
  unfinished_output outer_output_;
};

/// Does nothing outside a scope, and so nothing on the pool's threads.
void poll_interruption();

/// For a step that may be writing the destination. It polls only if the front would discard that.
void poll_while_writing();

}  // namespace interlane::detail
