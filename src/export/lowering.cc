#include "export/lowering.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/overloaded.h"
#include "export/peaks.h"
#include "export/suppression.h"
#include "graph/box_arrays.h"
#include "graph/shapes.h"

namespace boxwright::exporting {
namespace {

using Type = Tensor::Type;

// Images become maps. All other values become [rows, columns], as there is one photo.
class Lowering {
 public:
  Lowering(const Inference& inference, Program& program)
      : inference_(inference), p_(program), tensors_(inference.bound.size()) {}

  std::vector<Output> Run(const Tensor& photo) {
    Prepare(photo);
    for (const Step& step : inference_.steps) {
      value_ = step.first;
      shares_ = step.shares;
      const Tensor result = step.layer ? p_.Convolve(In(0), *step.layer)
                                       : std::visit([&](const auto& op) { return Write(op); }, node().op);
      tensors_[step.result] = Activate(result, step.activation);
    }
    return Outputs();
  }

 private:
  const Node& node() const { return inference_.node(value_); }
  const Tensor& In(int input) const { return tensors_[node().inputs[input]]; }
  bool HasFixedSize() const { return inference_.resizer.FixedSize().has_value(); }

  Tensor Sides(Size size) { return p_.Indices({size.height, size.width}); }
  Tensor SidesOf(int input) {
    if (HasFixedSize()) return Sides(SizeOf(inference_.shape(node().inputs[input])));
    return p_.Slice(p_.ShapeOf(In(input)), p_.height_axis(), 2, 0);
  }
  // An image's height, width, height and width.
  Tensor FarCorner(int input) { return p_.Cast(p_.Pick(SidesOf(input), {0, 1, 0, 1}, 0), Type::kFloat); }
  Tensor ForEachChannel(const std::array<float, 3>& values) {
    return p_.Floats(values, p_.has_channels_first() ? Shape{3, 1, 1} : Shape{3});
  }

  // As Resizer::Resized.
  Tensor ResizedSides(const Tensor& photo) {
    const Resizer& resizer = inference_.resizer;
    if (resizer.kind == Resizer::Kind::kFixedShape) return Sides(resizer.size);
    const Tensor sides = p_.Cast(p_.Slice(p_.ShapeOf(photo), 1, 2, 0), Type::kFloat);
    const Tensor most = p_.Number(static_cast<float>(resizer.max_dimension));
    const Tensor least = p_.Number(static_cast<float>(resizer.min_dimension));
    const Tensor scale = p_.Apply(Fn::kMin, {p_.Div(least, p_.Reduce(Reduction::kMin, sides, {0})),
                                             p_.Div(most, p_.Reduce(Reduction::kMax, sides, {0}))});
    return p_.Cast(p_.Clamp(p_.Apply(Fn::kRound, {p_.Mul(scale, sides)}), p_.Number(1), most), Type::kIndex);
  }

  // As Batch::Place and Detector::StartPass.
  void Prepare(const Tensor& photo) {
    const Network& network = inference_.detector.network();
    const Resizer& resizer = inference_.resizer;
    const Tensor sides = ResizedSides(photo);
    Tensor map = p_.Resize(p_.Cast(p_.ToMap(photo), Type::kFloat), sides, resizer.method);
    if (resizer.kind == Resizer::Kind::kKeepAspectRatio && resizer.pad_to_max_dimension) {
      const Tensor colour = ForEachChannel(resizer.PadColour(network.scaling));
      map = p_.Add(p_.Extend(p_.Sub(map, colour), p_.Sub(Sides(inference_.size), sides)), colour);
    }
    map = p_.Add(p_.Mul(map, ForEachChannel(network.scaling.scale)), ForEachChannel(network.scaling.offset));
    const Size padded = SizeOf(inference_.shape(network.image));
    const Size more = {padded.height - inference_.size.height, padded.width - inference_.size.width};
    tensors_[network.image] = more == Size() ? map : p_.Extend(map, Sides(more));
    const Tensor unit = p_.Cast(Sides(inference_.detector.WindowUnit(inference_.size)), Type::kFloat);
    const Tensor corner = p_.Div(p_.Cast(sides, Type::kFloat), unit);
    tensors_[inference_.detector.windows()] = p_.Concat({p_.List({0, 0}), corner}, 0);
  }

  std::vector<Output> Outputs() {
    value_ = inference_.detections();
    const Tensor& rows = tensors_[value_];
    const int64_t most = inference_.shape(value_)[1];
    const auto column = [&](int index) { return p_.Slice(rows, index, 1, 1); };
    const Tensor is_real = p_.Above(column(op::Nms::kClass), p_.Number(0));
    // The original's padding has class 1.
    std::vector<Output> outputs = {
        {"detection_boxes", p_.Slice(rows, op::Nms::kBox, 4, 1), {most, 4}},
        {"detection_classes", p_.Apply(Fn::kMax, {column(op::Nms::kClass), p_.Number(1)}), {most}},
        {"detection_scores", column(op::Nms::kScore), {most}},
        {"num_detections", p_.Reduce(Reduction::kSum, is_real, {0}), {}}};
    const Tensor sources = p_.Reshape(p_.Cast(column(op::Nms::kSource), Type::kIndex), {most});
    if (inference_.Find<op::Peaks>() != nullptr) {
      const int classes = inference_.node(node().inputs[0]).channels;
      const Tensor scores = p_.Gather(p_.Reshape(p_.FromMap(In(0)), {-1, classes}), sources, 0);
      outputs.push_back({"detection_multiclass_scores", p_.Mul(scores, is_real), {most, classes}});
    } else if (inference_.Find<op::CropAndResize>() == nullptr) {
      // A second stage's rows would be proposals, which mean nothing to the caller.
      const Shape& scores = inference_.shape(node().inputs[1]);
      outputs.append_range(std::vector<Output>{
          {"detection_anchor_indices", column(op::Nms::kSource), {most}},
          {"detection_multiclass_scores", p_.Mul(p_.Gather(In(1), sources, 0), is_real), {most, scores[2]}},
          {"raw_detection_boxes", In(0), {scores[1], 4}},
          {"raw_detection_scores", In(1), {scores[1], scores[2]}}});
    }
    std::ranges::sort(outputs, {}, &Output::name);
    return outputs;
  }

  Tensor Activate(const Tensor& x, ActivationKind kind) {
    using enum ActivationKind;
    if (kind == kNone) return x;
    if (!IsCurve(kind)) return p_.Apply(kind == kRelu6 ? Fn::kRelu6 : Fn::kRelu, {x});
    const Tensor gate = kind == kSigmoid || kind == kSwish
                            ? p_.Apply(Fn::kSigmoid, {x})
                            : p_.Mul(p_.Apply(Fn::kRelu6, {p_.Add(x, p_.Number(3))}),
                                     p_.Number(kind == kHardSwish ? 1.F / 6 : kHardSigmoidSlope));
    return kind == kSwish || kind == kHardSwish ? p_.Mul(x, gate) : gate;
  }

  Tensor Write(const op::Activation& op) { return Activate(In(0), op.kind); }
  Tensor Write(const op::Dropout&) { return In(0); }
  Tensor Write(const op::Gate&) { return p_.Mul(In(0), In(1)); }
  Tensor Write(const op::AveragePool& op) { return p_.Pool(In(0), op.window, Reduction::kMean); }
  Tensor Write(const op::Columns& op) { return p_.Pick(In(0), {op.picks.begin(), op.picks.end()}, 1); }

  Tensor Write(const op::MaxPool& op) {
    if (!op.pads_with_zeros) return p_.Pool(In(0), op.window, Reduction::kMax);
    Window valid = op.window;
    valid.padding = Padding::kValid;
    return p_.Pool(p_.Surround(In(0), FixedMargins(op.window).value()), valid, Reduction::kMax);
  }

  Tensor Write(const op::Blend&) {
    Tensor sum = p_.Mul(In(0), p_.Number(shares_[0]));
    for (int i = 1; i < std::ssize(shares_); ++i) sum = p_.Add(sum, p_.Mul(In(i), p_.Number(shares_[i])));
    return sum;
  }

  Tensor Write(const op::Add& op) {
    return p_.Add(In(0), op.scale == 1 ? In(1) : p_.Mul(In(1), p_.Number(op.scale)));
  }

  Tensor Write(const op::Concat&) {
    std::vector<Tensor> parts;
    for (const Value input : node().inputs) parts.push_back(tensors_[input]);
    return p_.Concat(parts, p_.channel_axis());
  }

  Tensor Write(const op::SpatialMean&) {
    return p_.Reduce(Reduction::kMean, In(0), {p_.height_axis(), p_.height_axis() + 1});
  }

  Tensor Write(const op::Upsample&) { return p_.Upsample(In(0), SidesOf(1), node().channels); }

  // Proposals have been clipped to the image.
  Tensor Write(const op::CropAndResize& op) {
    Tensor crops = p_.Crop(In(0), p_.Div(In(1), FarCorner(2)), inference_.shape(value_));
    if (std::isinf(op.least_area) && std::isinf(op.too_large_area)) return crops;
    const Tensor sides = p_.Sub(p_.Slice(In(1), 2, 2, 1), p_.Slice(In(1), 0, 2, 1));
    const Tensor areas =
        p_.Reshape(p_.Mul(p_.Slice(sides, 0, 1, 1), p_.Slice(sides, 1, 1, 1)), {-1, 1, 1, 1});
    return p_.Mul(crops, p_.Sub(p_.Above(p_.Number(op.too_large_area), areas),
                                p_.Above(p_.Number(op.least_area), areas)));
  }

  Tensor Write(const op::JoinRows& op) {
    std::vector<Tensor> parts;
    for (int i = 1; i < std::ssize(node().inputs); ++i)
      parts.push_back(p_.Reshape(p_.FromMap(In(i)), {-1, op.columns}));
    return parts.size() == 1 ? parts.front() : p_.Concat(parts, 0);
  }

  // A smaller map's grid of anchors is a corner of the largest one's.
  Tensor Write(const op::Anchors& op) {
    if (HasFixedSize())
      return p_.Floats(AsFloats(inference_.AnchorsAt(value_, op)), inference_.shape(value_));
    const std::vector<Box> all = inference_.AnchorsAt(value_, {op.settings, op::Anchors::Clip::kNever});
    const Size map = SizeOf(inference_.shape(node().inputs[1]));
    const int64_t per_cell = 4 * std::ssize(all) / Pixels(map);
    const Tensor grid = p_.Floats(AsFloats(all), {map.height, map.width, per_cell});
    const Tensor anchors =
        p_.Reshape(p_.Start(grid, p_.Concat({SidesOf(1), p_.Indices({per_cell})}, 0)), {-1, 4});
    return op.clip == op::Anchors::Clip::kNever ? anchors : p_.Clamp(anchors, p_.Number(0), FarCorner(0));
  }

  Tensor Write(const op::Inside&) {
    const Tensor beyond = p_.Add(p_.Above(p_.Number(0), In(0)), p_.Above(In(0), FarCorner(1)));
    return p_.Above(p_.Number(1), p_.Reduce(Reduction::kSum, beyond, {1}));
  }

  Tensor Write(const op::DecodeBoxes& op) {
    const Tensor codes =
        p_.Div(p_.Reshape(In(0), {-1, node().channels / 4, 4}), p_.Floats(op.coder.scales, {4}));
    const Tensor anchors = p_.Reshape(In(1), {-1, 1, 4});
    const Tensor half = p_.Number(0.5F);
    const Tensor start = p_.Slice(anchors, 0, 2, 2);
    const Tensor sides = p_.Sub(p_.Slice(anchors, 2, 2, 2), start);
    const Tensor centres =
        p_.Add(p_.Mul(p_.Slice(codes, 0, 2, 2), sides), p_.Add(start, p_.Mul(sides, half)));
    const Tensor halves = p_.Mul(p_.Apply(Fn::kExp, {p_.Slice(codes, 2, 2, 2)}), p_.Mul(sides, half));
    return p_.Reshape(p_.Concat({p_.Sub(centres, halves), p_.Add(centres, halves)}, 2),
                      {-1, node().channels});
  }

  Tensor Write(const op::Scores& op) {
    Tensor logits = op.logit_scale == 1 ? In(0) : p_.Div(In(0), p_.Number(op.logit_scale));
    if (op.kind == ScoreKind::kIdentity) return logits;
    return p_.Apply(op.kind == ScoreKind::kSoftmax ? Fn::kSoftmax : Fn::kSigmoid, {logits});
  }

  Tensor Write(const op::Nms& op) {
    const std::vector<Value>& inputs = node().inputs;
    return WriteSuppression({.boxes = In(0),
                             .boxes_per_row = inference_.node(inputs[0]).channels / 4,
                             .scores = In(1),
                             .first_class_column = op.first_class_column,
                             .classes = inference_.node(inputs[1]).channels - op.first_class_column,
                             .most_rows = inference_.shape(inputs[1])[1],
                             .window = In(2),
                             .mask = inputs.size() > 3 ? std::optional(In(3)) : std::nullopt},
                            op.settings, p_);
  }

  Tensor Write(const op::Peaks& op) {
    const Shape& scores = inference_.shape(node().inputs[0]);
    return WritePeaks({SizeOf(scores), static_cast<int>(scores.back()), In(0), In(1), In(2), In(3)},
                      op.settings, p_);
  }

  template <OneOf<op::Input, op::Conv, op::TransposedConv, op::HeatLoss, op::Depthwise, op::Bias,
                  op::BatchNorm, op::BoxLoss, op::ClassLoss, op::WeightedSum>
                Absent>
  Tensor Write(const Absent&) {
    throw std::logic_error("an op that is folded, fed or for training is being exported");
  }

  const Inference& inference_;
  Program& p_;
  std::vector<Tensor> tensors_;
  Value value_ = 0;  // The one being written.
  std::span<const float> shares_;
};

}  // namespace

std::vector<Output> Lower(const Inference& inference, const Tensor& photo, Program& program) {
  return Lowering(inference, program).Run(photo);
}

}  // namespace boxwright::exporting
