#pragma once

#include <exception>
#include <new>

#include "base/error.h"

namespace boxwright::cli {

// What the user is told of an exception.
inline Findings FindingsOf(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error)) return ours->findings();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {{Severity::kError, "out-of-memory", "", "the system refused more memory",
             "Give --memory a smaller figure."}};
  }
  return {{Severity::kError, "internal", "", error.what(),
           "This is a fault in Boxwright. Please report it, with the config."}};
}

}  // namespace boxwright::cli
