#pragma once

#include <array>

namespace boxwright {

// What a network reads: pixel * scale + offset for each of red, green and blue, where a pixel is
// 0 to 255.
struct PixelScaling {
  std::array<float, 3> scale = {1, 1, 1};
  std::array<float, 3> offset = {0, 0, 0};

  bool operator==(const PixelScaling&) const = default;
};

}  // namespace boxwright
