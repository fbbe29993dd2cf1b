#pragma once

#include <array>

#include "detection/box.h"

namespace boxwright {

// Describes a box by how it differs from an anchor: (ty, tx, th, tw).
struct BoxCoder {
  std::array<float, 4> scales = {10, 10, 5, 5};

  std::array<float, 4> Encode(const Box& box, const Box& anchor) const;
  // `code` points at four values.
  Box Decode(const float* code, const Box& anchor) const;
};

}  // namespace boxwright
