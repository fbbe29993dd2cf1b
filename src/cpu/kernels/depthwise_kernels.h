#pragma once

#include <array>

#include "cpu/kernels/tensor_kernels.h"
#include "cpu/kernels/window_kernels.h"

namespace boxwright::cpu {

// The stored lines that a 3x3 window sees from one line of its output.
template <typename T>
struct ThreeLines {
  std::array<const T*, 3> raw;  // Null outside the image.
  int64_t pixel_stride;
  int64_t width;
  int stride;  // 1 or 2.
  int before;  // The padding on the left.
  // At most one epilogue: that of the input, or that of the output.
  const Affine* of_input = nullptr;
  const Affine* of_output = nullptr;
};

// A window's taps, which hold the gradient of its output. They are a rectangle, line by line.
struct GradientTaps {
  std::span<const Tap> taps;
  int64_t columns;
};

// A depthwise layer has too little arithmetic to hide a pass over memory behind. So these work straight on
// their input, which is stored as T, while they fetch what comes next. Each makes one row of pixels, and
// `weights` has a row for each place in the window.
template <typename T>
struct DepthwiseKernels {
  void (*forward)(Extent, const ThreeLines<T>&, Rows<const float> weights, Rows<float> out, Lookahead&);
  // Adds to the weights' gradient, and deposits the input's unless the target has none. `carry` is room for
  // the row.
  void (*backward)(Extent, GradientTaps, Rows<const float> weights, Rows<float> weights_gradient,
                   const DepositTarget<T>&, Rows<float> carry, Lookahead&);

  static const DepthwiseKernels& Get();
};

}  // namespace boxwright::cpu
