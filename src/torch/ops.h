#pragma once

#include "torch/step.h"

namespace boxwright::libtorch {

Result RunForward(const Op& op, const Step& step);
// For an op that PassesGradient.
void RunBackward(const Op& op, const Step& step, const Tensor& gradient);

}  // namespace boxwright::libtorch
