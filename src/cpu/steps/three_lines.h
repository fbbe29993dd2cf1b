#pragma once

#include "cpu/kernels/depthwise_kernels.h"
#include "cpu/steps/geometry.h"

namespace boxwright::cpu {

inline bool SuitsThreeLines(const Window& window) {
  return window.size == Size{3, 3} && window.dilation == 1 && window.stride <= 2;
}

// What a line of a gather's grid sees, with no affine yet. find(line) gives a line of the image. Lines are
// counted through the batch.
template <typename T, typename Find>
ThreeLines<T> LinesAround(const Gather& gather, int64_t line, int64_t pixel_stride, const Find& find) {
  const auto& [grid, image, stride, taps] = gather;
  ThreeLines<T> lines = {{}, pixel_stride, image.width, stride, -taps[0].x};
  for (int i = 0; i < 3; ++i) {
    const int64_t y = line % grid.height * stride + taps[0].y + i;
    if (0 <= y && y < image.height) lines.raw.at(i) = find(line / grid.height * image.height + y);
  }
  return lines;
}

}  // namespace boxwright::cpu
