#pragma once

#include <span>

#include "cpu/kernels/lookahead.h"
#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// What one position of a sliding window sees along a row. The taps of a window have one stride.
struct Tap {
  Rows<const float> values;
  int index = 0;  // Its place in the window, row-major.
};

// Each makes one row of pixels from rows in cache. `weights` has a row for each place in the window.
struct WindowKernels {
  void (*weighted_sum)(Extent, std::span<const Tap>, Rows<const float> weights, Rows<float> out, Lookahead&);
  // Also gives the index of the first tap that holds each maximum.
  void (*maximum)(Extent, std::span<const Tap>, Rows<float> out, Rows<float> winners);
  // Each row of a tap holds the result's gradient, and then the winners.
  void (*maximum_backward)(Extent, std::span<const Tap>, Rows<float> input_gradient);

  static const WindowKernels& Get();
};

}  // namespace boxwright::cpu
