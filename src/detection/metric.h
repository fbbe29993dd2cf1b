#pragma once

#include <optional>
#include <string>

namespace boxwright {

// What the original reports for a figure that has no value.
inline constexpr double kNoFigure = -1;

// One figure of an evaluation.
struct Metric {
  std::string tag;              // As the original names it in TensorBoard.
  std::optional<double> value;  // None if no labelled box falls in its range.
};

}  // namespace boxwright
