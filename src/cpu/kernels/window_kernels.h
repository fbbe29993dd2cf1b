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

// Each makes one row of pixels from rows in cache. T is the storage type of a forward result.
// `weights` has a row for each place in the window.
template <typename T>
struct WindowKernels {
  void (*weighted_sum)(Extent, std::span<const Tap>, Rows<const float> weights, Rows<T> out, Lookahead&);
  // The taps hold the result's gradient. Adds to the weights', and then sets the input's. It counts as two
  // kernels to the lookahead.
  void (*weighted_sum_backward)(Extent, std::span<const Tap>, Rows<const float> weights,
                                Rows<const float> input, Rows<float> input_gradient,
                                Rows<float> weights_gradient, Lookahead&);
  // Also gives the index of the first tap that holds each maximum.
  void (*maximum)(Extent, std::span<const Tap>, Rows<T> out, Rows<float> winners);
  // Each row of a tap holds the result's gradient, and then the winners.
  void (*maximum_backward)(Extent, std::span<const Tap>, Rows<float> input_gradient);

  static const WindowKernels& Get();
};

}  // namespace boxwright::cpu
