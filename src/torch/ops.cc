// Each op in LibTorch's terms: a Forward, and a Backward if it passes a gradient. There is no autograd. What
// an op may read or overwrite is in graph/eager.cc, and what it takes meanwhile in graph/eager_footprint.cc.
// The ops are in headers, so that LibTorch's are compiled once.

#include "torch/ops.h"

#include "torch/ops/detections.h"
#include "torch/ops/elements.h"
#include "torch/ops/losses.h"
#include "torch/ops/moves.h"
#include "torch/ops/windows.h"

namespace boxwright::libtorch {

namespace ops {

template <
    OneOf<op::Input, op::Columns, op::Anchors, op::Inside, op::DecodeBoxes, op::Scores, op::Nms, op::Peaks>
        End>
void Backward(const End&, const Step&, const Tensor&) {
  throw std::logic_error("this op has no gradient");
}

}  // namespace ops

Result RunForward(const Op& op, const Step& step) {
  return std::visit([&](const auto& one) { return Result{ops::Forward(one, step)}; }, op);
}

void RunBackward(const Op& op, const Step& step, const Tensor& gradient) {
  std::visit([&](const auto& one) { ops::Backward(one, step, gradient); }, op);
}

}  // namespace boxwright::libtorch
