#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "interlane/base/error.hpp"

namespace interlane::test {

/// The message of the `Error` that `action` throws. Fails the test if it throws none.
template <class Error = argument_error, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& thrown) {
    return thrown.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace interlane::test
