#pragma once

#include <optional>

#include "export/program.h"

namespace boxwright::exporting {

// The inputs of an op::Nms, for one photo.
struct Candidates {
  Tensor boxes;  // [rows, 4 * boxes_per_row]
  int boxes_per_row = 1;
  Tensor scores;  // [rows, first_class_column + classes]
  int first_class_column = 1;
  int classes = 1;
  int64_t most_rows = 0;  // If there is a box for each class, the rows are always so many.
  Tensor window;
  std::optional<Tensor> mask;
};

// That op's result, as [max_total_detections, op::Nms::kColumns].
Tensor WriteSuppression(const Candidates& candidates, const NmsSettings& settings, Program& program);

}  // namespace boxwright::exporting
