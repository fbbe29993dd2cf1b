#pragma once

#include <optional>

namespace boxwright {

inline constexpr int kMostWorkers = 1024;

struct WorkerOptions {
  std::optional<int> count;
  double wait_seconds = 1800;   // For all to come.
  double timeout_seconds = 30;  // Of silence.
};

}  // namespace boxwright
