#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/html.h"
#include "report/report.h"

namespace boxwright::report {

// Lines on two axes. It fills the width that it is given, and its text keeps one size.
struct Chart {
  enum class Scale {
    kShare,      // From 0 to 1.
    kSteps,      // From 0 to the largest value.
    kLinear,     // From 0 to a round value.
    kMagnitude,  // The same, or logarithmic if the values are of very different sizes.
  };
  struct Line {
    std::string name;
    std::vector<Point> points;
    bool has_dots = false;  // If it has few enough points.
  };
  struct Marker {
    double x = 0;
    std::string label;
  };

  std::string title;
  std::string note;
  std::string x_name;
  Scale x_scale = Scale::kSteps;
  Scale y_scale = Scale::kMagnitude;
  std::vector<Line> lines;
  std::optional<Marker> marker;
};

// Nothing if it has no point.
Html Draw(const Chart& chart);
// One small line without axes, in a square from 0 to 1.
Html Sparkline(const std::vector<Point>& points);

}  // namespace boxwright::report
