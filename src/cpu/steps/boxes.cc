// From predictions to detections. None of these has a gradient.

#include <algorithm>

#include "cpu/steps/softmax.h"
#include "cpu/steps/steps.h"
#include "graph/box_arrays.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

class Anchors final : public Step {
 public:
  Anchors(const op::Anchors& op, StepParts parts) : Step(std::move(parts)) {
    std::vector<Size> maps;
    for (const Operand& map : std::span(inputs()).subspan(1)) maps.push_back(SizeOf(map->shape()));
    anchors_ = AnchorsOf(op, maps, SizeOf(input()->shape()), training());
  }

  void Forward(const Pass&) override { std::ranges::copy(AsFloats(anchors_), output().raw().data); }

 private:
  std::vector<Box> anchors_;
};

class Inside final : public Step {
 public:
  using Step::Step;

  void Forward(const Pass&) override {
    const std::span<const Box> boxes = AsBoxes(input()->values());
    MarkInside(boxes, SizeOf(input(1)->shape()), {output().raw().data, boxes.size()});
  }
};

class DecodeBoxes final : public Step {
 public:
  DecodeBoxes(const op::DecodeBoxes& op, StepParts parts) : Step(std::move(parts)), coder_(op.coder) {}

  void Forward(const Pass& pass) override {
    const std::span<const Box> anchors = AsBoxes(input(1)->values());
    ForEachTile(pass, OutputExtent(), [&](const Piece&, Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t c = 0; c < output().channels(); c += 4) {
          const Box box = coder_.Decode(input()->raw()[row] + c, anchors[row % anchors.size()]);
          std::ranges::copy(AsFloats({&box, 1}), output().raw()[row] + c);
        }
      }
    });
  }

 private:
  BoxCoder coder_;
};

class Scores final : public Step {
 public:
  Scores(const op::Scores& op, StepParts parts) : Step(std::move(parts)), op_(op) {}

  void Forward(const Pass& pass) override {
    ForEachTile(pass, OutputExtent(), [&](const Piece&, Range rows) {
      const Extent extent = {rows.size(), output().channels()};
      const Rows<const float> logits = input()->raw().From(rows.begin);
      const Rows<float> scores = output().raw().From(rows.begin);
      if (op_.kind == ScoreKind::kSoftmax) {
        return ExponentiateRows(extent, logits, op_.logit_scale, scores, [&](int64_t row, float, float sum) {
          for (int64_t c = 0; c < extent.channels; ++c) scores[row][c] /= sum;
        });
      }
      const int64_t count = extent.rows * extent.channels;
      ScaleInto({1, count}, logits, 1 / op_.logit_scale, false, scores);
      if (op_.kind == ScoreKind::kSigmoid)
        ScoreKernels::Get().sigmoid({scores.data, static_cast<size_t>(count)});
    });
  }

 private:
  op::Scores op_;
};

class Nms final : public Step {
 public:
  Nms(const op::Nms& op, StepParts parts) : Step(std::move(parts)), op_(op) {}

  void Forward(const Pass& pass) override {
    pass.ForEachPiece(output().shape()[0], [&](const Piece& piece) {
      const ClassScores scores = {MaskedScores(piece), static_cast<int>(input(1)->channels()),
                                  op_.first_class_column};
      const size_t floats = ElementCount(output().shape()) / output().shape()[0];
      WriteDetections(SuppressNonMaxima(op_.settings, AsBoxes(OfImage(input(0), piece.index)), scores,
                                        AsBoxes(input(2)->values())[piece.index]),
                      {output().raw().data + piece.index * floats, floats});
    });
  }

  ScratchSizes Scratch() const override {
    return {inputs().size() < 4 ? 0 : ElementCount(input(1)->shape()) / output().shape()[0], 0};
  }

 private:
  std::span<const float> OfImage(const Operand& operand, int64_t image) const {
    const size_t size = operand->values().size() / output().shape()[0];
    return operand->values().subspan(image * size, size);
  }

  std::span<const float> MaskedScores(const Piece& piece) const {
    const std::span<const float> scores = OfImage(input(1), piece.index);
    if (inputs().size() < 4) return scores;
    const std::span<const float> mask =
        input(3)->shape().size() == 2 ? input(3)->values() : OfImage(input(3), piece.index);
    const Rows<float> masked = piece.worker.Scratch(0, {std::ssize(mask), input(1)->channels()});
    std::ranges::copy(scores, masked.data);
    MaskScores(mask, {masked.data, scores.size()});
    return {masked.data, scores.size()};
  }

  op::Nms op_;
};

class Peaks final : public Step {
 public:
  Peaks(const op::Peaks& op, StepParts parts) : Step(std::move(parts)), op_(op) {}

  void Forward(const Pass& pass) override {
    const CenterMaps maps = {SizeOf(input()->shape()), input(0)->values(), input(1)->values(),
                             input(2)->values()};
    pass.ForEachPiece(output().shape()[0], [&](const Piece& piece) {
      WritePeaks(op_, maps, AsBoxes(input(3)->values()), piece.index,
                 {output().raw().data, output().values().size()});
    });
  }

 private:
  op::Peaks op_;
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::Anchors& op, StepParts parts) {
  return std::make_unique<Anchors>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Inside&, StepParts parts) {
  return std::make_unique<Inside>(std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::DecodeBoxes& op, StepParts parts) {
  return std::make_unique<DecodeBoxes>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Scores& op, StepParts parts) {
  return std::make_unique<Scores>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Nms& op, StepParts parts) {
  return std::make_unique<Nms>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::Peaks& op, StepParts parts) {
  return std::make_unique<Peaks>(op, std::move(parts));
}

}  // namespace boxwright::cpu
