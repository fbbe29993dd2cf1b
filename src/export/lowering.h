#pragma once

#include <string>
#include <vector>

#include "export/program.h"

namespace boxwright::exporting {

// As the original's exporter names it.
inline constexpr const char* kInputName = "input_tensor";

struct Output {
  std::string name;
  Tensor tensor;  // Floats, still to be given their shape.
  Shape shape;    // For one photo.
};

// Writes all from a photo [1, height, width, 3] to the outputs of the original's exported models, by name.
std::vector<Output> Lower(const Inference& inference, const Tensor& photo, Program& program);

inline Shape WithBatch(int64_t batch, Shape shape) {
  shape.insert(shape.begin(), batch);
  return shape;
}

}  // namespace boxwright::exporting
