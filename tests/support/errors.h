#pragma once

#include <string>

#include "base/error.h"

namespace boxwright::testing {

// The text of the Error that `action` throws, codes included; empty if it throws none.
template <typename Action>
std::string ErrorText(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace boxwright::testing
