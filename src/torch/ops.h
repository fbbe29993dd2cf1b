#pragma once

#include "torch/step.h"

namespace boxwright::libtorch {

// The result's elements in their order, in any shape, layout and type. An op that runs on the host gives
// staging.
struct Result {
  Tensor on_device;
  Tensor staged;
};

Result RunForward(const Op& op, const Step& step);
// For an op that PassesGradient.
void RunBackward(const Op& op, const Step& step, const Tensor& gradient);

}  // namespace boxwright::libtorch
