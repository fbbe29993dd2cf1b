#pragma once

#include <optional>
#include <string>

namespace boxwright {

// One figure of an evaluation.
struct Metric {
  std::string tag;              // As the original names it in TensorBoard.
  std::optional<double> value;  // None if no labelled box falls in its range.
};

}  // namespace boxwright
