#include "base/interruption.hpp"

#include <utility>

namespace interlane::detail {
namespace {

thread_local void (*interruption_check)() = nullptr;

}  // namespace

interruption_scope::interruption_scope(void (*check)())
    : outer_(std::exchange(interruption_check, check)) {}

interruption_scope::~interruption_scope() { interruption_check = outer_; }

void poll_interruption() {
  if (interruption_check != nullptr) interruption_check();
}

}  // namespace interlane::detail
