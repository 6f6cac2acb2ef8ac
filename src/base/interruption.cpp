#include "base/interruption.hpp"

#include <utility>

namespace interlane {
namespace {

thread_local void (*interruption_check)() = nullptr;
thread_local unfinished_output current_output = unfinished_output::kept;

}  // namespace

interruption_scope::interruption_scope(void (*check)(), unfinished_output output)
    : outer_(std::exchange(interruption_check, check)),
      outer_output_(std::exchange(current_output, output)) {}

interruption_scope::~interruption_scope() {
  interruption_check = outer_;
  current_output = outer_output_;
}

void poll_interruption() {
  if (interruption_check != nullptr) interruption_check();
}

void detail::poll_while_writing() {
  if (current_output == unfinished_output::discarded) poll_interruption();
}

}  // namespace interlane
