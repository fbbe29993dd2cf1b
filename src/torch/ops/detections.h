#pragma once

#include <ATen/ops/cat.h>

#include <algorithm>

#include "graph/box_arrays.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"
#include "torch/step.h"

// From predictions to detections.
namespace boxwright::libtorch::ops {

template <typename Fill>
Result FromHost(const Step& step, const Fill& fill) {
  const Tensor staged = step.pass().backend.Staging(ElementCount(step.shape()));
  fill(SpanOf(staged));
  return {.staged = staged};
}

inline Result Forward(const op::Input&, const Step&) { throw std::logic_error("an input is not fed"); }

inline Result Forward(const op::Anchors& op, const Step& step) {
  std::vector<Box>& anchors = step.pass().anchors[step.value()];
  if (anchors.empty()) {
    std::vector<Size> maps;
    for (int i = 1; i < step.inputs(); ++i) maps.push_back(SizeOf(step.shape(i)));
    anchors = AnchorsOf(op, maps, SizeOf(step.shape(0)), step.pass().training);
  }
  return FromHost(step, [&](std::span<float> out) { std::ranges::copy(AsFloats(anchors), out.begin()); });
}

inline Result Forward(const op::Inside&, const Step& step) {
  return FromHost(step, [&](std::span<float> marks) {
    MarkInside(AsBoxes(step.OnHost(0)), SizeOf(step.shape(1)), marks);
  });
}

inline Tensor Forward(const op::DecodeBoxes& op, const Step& step) {
  const Shape& shape = step.shape();
  const Tensor codes =
      step.Floats(0).view({shape[0], shape[1], -1, 4}).div(step.pass().backend.Upload(op.coder.scales));
  const Tensor anchors = step.Floats(1).unsqueeze(-2);
  const Tensor sides = anchors.narrow(-1, 2, 2).sub(anchors.narrow(-1, 0, 2));
  const Tensor centres = codes.narrow(-1, 0, 2).mul(sides).add_(anchors.narrow(-1, 0, 2).add(sides, 0.5));
  const Tensor halves = codes.narrow(-1, 2, 2).exp().mul_(sides).mul_(0.5);
  return at::cat({centres.sub(halves), centres.add(halves)}, -1);
}

inline Tensor Forward(const op::Scores& op, const Step& step) {
  Tensor logits = step.Floats(0).div(op.logit_scale);
  if (op.kind == ScoreKind::kSoftmax) return logits.softmax(-1);
  return op.kind == ScoreKind::kSigmoid ? logits.sigmoid_() : logits;
}

inline Result Forward(const op::Nms& op, const Step& step) {
  const int64_t batch = step.shape()[0];
  const std::span<const float> boxes = step.OnHost(0);
  const std::span<const float> scores = step.OnHost(1);
  const std::span<const Box> windows = AsBoxes(step.OnHost(2));
  const std::span<const float> mask = step.inputs() > 3 ? step.OnHost(3) : std::span<const float>();
  return FromHost(step, [&](std::span<float> out) {
    step.pass().backend.ForEach(batch, [&](int64_t image) {
      const auto part = [&](auto all) { return all.subspan(all.size() / batch * image, all.size() / batch); };
      ClassScores candidates = {part(scores), static_cast<int>(step.shape(1).back()), op.first_class_column};
      std::vector<float> masked;
      if (!mask.empty()) {
        masked.assign(candidates.values.begin(), candidates.values.end());
        MaskScores(step.shape(3).size() == 2 ? mask : part(mask), masked);
        candidates.values = masked;
      }
      WriteDetections(SuppressNonMaxima(op.settings, AsBoxes(part(boxes)), candidates, windows[image]),
                      part(out));
    });
  });
}

inline Result Forward(const op::Peaks& op, const Step& step) {
  const CenterMaps maps = {SizeOf(step.shape(0)), step.OnHost(0), step.OnHost(1), step.OnHost(2)};
  const std::span<const Box> windows = AsBoxes(step.OnHost(3));
  return FromHost(step, [&](std::span<float> out) {
    step.pass().backend.ForEach(std::ssize(windows),
                                [&](int64_t image) { WritePeaks(op, maps, windows, image, out); });
  });
}

}  // namespace boxwright::libtorch::ops
