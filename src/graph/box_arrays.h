#pragma once

#include <span>

#include "detection/box.h"

namespace boxwright {

// A graph holds boxes as rows of four floats.
static_assert(sizeof(Box) == 4 * sizeof(float));

inline std::span<const Box> AsBoxes(std::span<const float> values) {
  return {reinterpret_cast<const Box*>(values.data()), values.size() / 4};
}

inline std::span<const float> AsFloats(std::span<const Box> boxes) {
  return {reinterpret_cast<const float*>(boxes.data()), boxes.size() * 4};
}

}  // namespace boxwright
