#pragma once

// How a program stops a long call, as Python does on Ctrl-C. It opens a scope on the calling
// thread, and the library calls the scope's check between the steps of its work. The check stops
// the call by throwing, and the call passes that exception on.

namespace interlane {

/// What the program does with the destination of a call that was stopped.
enum class unfinished_output {
  kept,       ///< A call is checked only where stopping leaves the caller's data as it was.
  discarded,  ///< It is also checked while it writes, and may leave its destination half written.
};

/// While it lives, long calls on this thread can be stopped by a check that throws.
class interruption_scope {
 public:
  /// Calls on this thread run `check` while the scope lives. It runs often, so it should be quick.
  /// With null nothing is checked, which protects a step that must finish once it has begun.
  explicit interruption_scope(void (*check)(), unfinished_output output = unfinished_output::kept);
  interruption_scope(const interruption_scope&) = delete;
  interruption_scope& operator=(const interruption_scope&) = delete;
  ~interruption_scope();

 private:
  void (*outer_)();
  unfinished_output outer_output_;
};

/// Runs the check of this thread's innermost scope, if there is one. For a program's own loops.
void poll_interruption();

}  // namespace interlane
