#include "export/tflite.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "export/tflite_builder.h"
#include "export/tflite_metadata.h"
#include "graph/shapes.h"

namespace boxwright::exporting {
namespace {

using lite::Code;

lite::Activation Fused(ActivationKind kind) {
  if (kind == ActivationKind::kNone) return lite::Activation::None;
  return kind == ActivationKind::kRelu6 ? lite::Activation::Relu6 : lite::Activation::Relu;
}

template <typename Options>
Options Sliding(const Window& window) {
  Options options;
  options.padding = IsValid(window) ? lite::Padding::Valid : lite::Padding::Same;
  options.stride_across = options.stride_down = window.stride;
  return options;
}

// In int8, images are quantised. The predictions become floats again before they are joined, so that the
// heads need not share a scale.
class Writer {
 public:
  Writer(const Inference& inference, const TfliteOptions& options, const Calibration* calibration)
      : inference_(inference),
        options_(options),
        calibration_(calibration),
        tensors_(inference.bound.size()) {}

  std::string Run(std::string_view labels) {
    tensors_[inference_.detector.network().image] = Input();
    for (const Step& step : inference_.steps) {
      step_ = &step;
      tensors_[step.result] = step.layer ? Convolve(In(0), *step.layer, step.activation, Result())
                                         : std::visit([&](const auto& op) { return Write(op); }, node().op);
    }
    return FinishTflite(builder_, labels);
  }

 private:
  const Node& node() const { return inference_.node(step_->first); }
  int In(int input) const { return tensors_[node().inputs[input]]; }
  const Shape& shape() const { return inference_.shape(step_->result); }

  int Spanning(const Shape& its_shape, Extremes extremes) {
    return builder_.Variable(its_shape, calibration_ ? std::optional(ScaleFor(extremes)) : std::nullopt);
  }
  Extremes ExtremesOf(Value value) const { return calibration_ ? calibration_->at(value) : Extremes(); }
  int Result() { return Spanning(shape(), ExtremesOf(step_->result)); }

  template <typename Options = std::monostate>
  int Into(int result, Code code, const std::vector<int>& inputs, Options options = {}) {
    lite::OperatorT& op = builder_.Operator(code, inputs, {result});
    if constexpr (!std::is_same_v<Options, std::monostate>) op.options.Set(std::move(options));
    return result;
  }

  // An op whose result has the scale of its first input.
  template <typename Options = std::monostate>
  int Plain(Code code, const std::vector<int>& inputs, const Shape& its_shape, Options options = {}) {
    return Into(builder_.Variable(its_shape, builder_.ScaleOf(inputs.front())), code, inputs,
                std::move(options));
  }

  // factor * image + term, by a layer, which needs no constant of its own scale.
  int Affine(int image, float factor, float term, ActivationKind activation, int result) {
    const int64_t channels = shape().back();
    return Convolve(
        image,
        {.is_depthwise = true, .kernel = std::vector(channels, factor), .bias = std::vector(channels, term)},
        activation, result);
  }

  int Pad(int image, Margins margins) {
    const auto [before, after] = margins;
    if (before == Size() && after == Size()) return image;
    Shape padded = builder_.ShapeOf(image);
    padded[1] += before.height + after.height;
    padded[2] += before.width + after.width;
    const int amounts =
        builder_.Ints({0, 0, before.height, after.height, before.width, after.width, 0, 0}, {4, 2});
    return Plain(Code::Pad, {image, amounts}, padded);
  }

  int PadFor(int image, const Window& window) {
    return NeedsOwnPadding(window) ? Pad(image, FixedMargins(window).value()) : image;
  }

  // MediaPipe scales all channels alike, so the network's own scaling is done inside.
  int Input() {
    const Size size = inference_.size;
    const Shape photo = {1, size.height, size.width, 3};
    int image =
        builder_.Variable(photo, calibration_ ? std::optional(Scale{1 / kHalfOfWhite, 128}) : std::nullopt);
    builder_.graph().inputs = {image};
    if (calibration_ != nullptr) {
      builder_.graph().tensors[image]->element = lite::Element::Uint8;
      const int signed_image = builder_.Variable(photo, Scale{1 / kHalfOfWhite, 0});
      builder_.Operator(Code::Quantize, {std::exchange(image, signed_image)}, {signed_image});
    }
    const Network& network = inference_.detector.network();
    Layer scaling = {.is_depthwise = true};
    Extremes extremes;
    bool changes = false;
    for (int channel = 0; channel < 3; ++channel) {
      const float factor = scaling.kernel.emplace_back(network.scaling.scale[channel] * kHalfOfWhite);
      const float middle = scaling.bias.emplace_back(network.scaling.offset[channel] + factor);
      extremes = {std::min(extremes.least, middle - factor), std::max(extremes.most, middle + factor)};
      changes |= std::abs(factor - 1) + std::abs(middle) > 1e-6F;
    }
    if (changes) {
      image = Convolve(image, scaling, ActivationKind::kNone, Spanning(photo, extremes));
    }
    const Size padded = SizeOf(inference_.shape(network.image));
    return Pad(image, {.after = {padded.height - size.height, padded.width - size.width}});
  }

  int Convolve(int image, const Layer& layer, ActivationKind activation, int result) {
    const auto [weights, bias] = builder_.KernelOf(layer, builder_.ScaleOf(image));
    const int padded = PadFor(image, layer.window);
    lite::OperatorT& op = builder_.Operator(layer.is_depthwise ? Code::Depthwise : Code::Conv,
                                            {padded, weights, bias}, {result});
    if (layer.is_depthwise) {
      auto options = Sliding<lite::DepthwiseOptionsT>(layer.window);
      options.multiplier = 1;
      options.activation = Fused(activation);
      op.options.Set(options);
    } else {
      auto options = Sliding<lite::ConvOptionsT>(layer.window);
      options.dilation_across = options.dilation_down = layer.window.dilation;
      options.activation = Fused(activation);
      op.options.Set(options);
    }
    return result;
  }

  int Write(const op::Dropout&) { return In(0); }

  int Write(const op::Activation& op) {
    using enum ActivationKind;
    if (op.kind == kNone) return In(0);
    if (!IsCurve(op.kind)) return Into(Result(), op.kind == kRelu6 ? Code::Relu6 : Code::Relu, {In(0)});
    if (op.kind == kHardSwish) return Into(Result(), Code::HardSwish, {In(0)});
    if (op.kind == kHardSigmoid)
      return Affine(Affine(In(0), 1, 3, kRelu6, Spanning(shape(), {0, 6})), kHardSigmoidSlope, 0, kNone,
                    Result());
    // The op allows one scale alone.
    const int gate = Into(Spanning(shape(), {0, 255.F / 256}), Code::Logistic, {In(0)});
    return op.kind == kSigmoid ? gate : Into(Result(), Code::Mul, {In(0), gate}, lite::MulOptionsT());
  }

  int Write(const op::Add& op) {
    Require(op.scale == 1, "no SSD scales a sum");
    return Into(Result(), Code::Add, {In(0), In(1)}, lite::AddOptionsT{{}, Fused(step_->activation)});
  }

  int Write(const op::Blend&) {
    int sum = -1;
    Extremes of_sum;
    for (int i = 0; i < std::ssize(step_->shares); ++i) {
      const float share = step_->shares[i];
      const Extremes own = ExtremesOf(node().inputs[i]);
      const auto [least, most] = std::minmax({share * own.least, share * own.most});
      const int part = Affine(In(i), share, 0, ActivationKind::kNone, Spanning(shape(), {least, most}));
      of_sum = {of_sum.least + least, of_sum.most + most};
      const bool is_last = i + 1 == std::ssize(step_->shares);
      sum = i == 0 ? part
                   : Into(is_last ? Result() : Spanning(shape(), of_sum), Code::Add, {sum, part},
                          lite::AddOptionsT());
    }
    return sum;
  }

  int Write(const op::Gate&) { return Into(Result(), Code::Mul, {In(0), In(1)}, lite::MulOptionsT()); }

  int Write(const op::SpatialMean&) {
    return Into(Result(), Code::Mean, {In(0), builder_.Ints({1, 2}, {2})}, lite::ReducerOptionsT{{}, true});
  }

  // In int8 the parts must have the scale of the whole.
  int Write(const op::Concat&) {
    std::vector<int> parts;
    parts.reserve(node().inputs.size());
    for (int i = 0; i < std::ssize(node().inputs); ++i) {
      parts.push_back(calibration_ ? Into(Spanning(builder_.ShapeOf(In(i)), ExtremesOf(step_->result)),
                                          Code::Quantize, {In(i)})
                                   : In(i));
    }
    return Into(Result(), Code::Concatenation, parts, lite::ConcatenationOptionsT{{}, 3});
  }

  int Pool(Code code, const Window& window) {
    auto options = Sliding<lite::PoolOptionsT>(window);
    options.height = window.size.height;
    options.width = window.size.width;
    return Plain(code, {PadFor(In(0), window)}, shape(), options);
  }

  int Write(const op::AveragePool& op) {
    Require(!NeedsOwnPadding(op.window), "zeros would take part in this pool");
    return Pool(Code::AveragePool, op.window);
  }

  int Write(const op::MaxPool& op) {
    const auto* before = std::get_if<op::Activation>(&inference_.node(node().inputs[0]).op);
    Require(!NeedsOwnPadding(op.window) || (before != nullptr && before->kind != ActivationKind::kNone),
            "zeros would take part in this pool");
    return Pool(Code::MaxPool, op.window);
  }

  int Write(const op::Upsample&) {
    return Plain(Code::ResizeNearest, {In(0), builder_.Ints({shape()[1], shape()[2]}, {2})}, shape(),
                 lite::ResizeNearestOptionsT());
  }

  int Write(const op::JoinRows& op) {
    std::vector<int> parts;
    for (int i = 1; i < std::ssize(node().inputs); ++i) {
      int part = In(i);
      if (calibration_ != nullptr) {
        part = builder_.Variable(builder_.ShapeOf(In(i)));
        builder_.Operator(Code::Dequantize, {In(i)}, {part});
      }
      const Shape rows = {1, ElementCount(builder_.ShapeOf(part)) / op.columns, op.columns};
      parts.push_back(Plain(Code::Reshape, {part, builder_.Ints(rows, {3})}, rows));
    }
    return Plain(Code::Concatenation, parts, shape(), lite::ConcatenationOptionsT{{}, 1});
  }

  int Write(const op::Scores& op) {
    const float factor = 1 / op.logit_scale;
    const int logits = factor == 1 ? In(0)
                                   : Plain(Code::Mul, {In(0), builder_.Floats({&factor, 1}, {1})}, shape(),
                                           lite::MulOptionsT());
    if (op.kind == ScoreKind::kSoftmax)
      return Plain(Code::Softmax, {logits}, shape(), lite::SoftmaxOptionsT{{}, 1});
    return op.kind == ScoreKind::kSigmoid ? Plain(Code::Logistic, {logits}, shape()) : logits;
  }

  int Write(const op::Anchors& op) {
    std::vector<float> values;
    for (const Box& box : inference_.AnchorsAt(step_->first, op)) {
      values.insert(values.end(),
                    {box.ymin + box.height() / 2, box.xmin + box.width() / 2, box.height(), box.width()});
    }
    return builder_.Floats(values, shape());
  }

  // The last op does it.
  int Write(const op::DecodeBoxes&) { return -1; }

  int Write(const op::Nms& op) {
    const Node& decoding = inference_.node(node().inputs[0]);
    const std::array<float, 4>& scales = std::get<op::DecodeBoxes>(decoding.op).coder.scales;
    flexbuffers::Builder settings;
    settings.Map([&] {
      settings.Int("max_detections", options_.max_detections);
      settings.Int("max_classes_per_detection", 1);
      settings.Int("detections_per_class", op.settings.max_detections_per_class);
      settings.Int("num_classes", inference_.node(node().inputs[1]).channels - op.first_class_column);
      settings.Bool("use_regular_nms", options_.use_regular_nms && !op.settings.class_agnostic);
      settings.Float("nms_score_threshold", op.settings.score_threshold);
      settings.Float("nms_iou_threshold", std::max(op.settings.iou_threshold, 1e-6F));  // It refuses 0.
      settings.Float("y_scale", scales[0]);
      settings.Float("x_scale", scales[1]);
      settings.Float("h_scale", scales[2]);
      settings.Float("w_scale", scales[3]);
    });
    settings.Finish();
    const int64_t most = options_.max_detections;
    std::vector<int>& outputs = builder_.graph().outputs;
    for (const Shape& one : {Shape{1, most, 4}, Shape{1, most}, Shape{1, most}, Shape{1}})
      outputs.push_back(builder_.Variable(one));
    builder_
        .Operator(Code::Custom, {tensors_[decoding.inputs[0]], In(1), tensors_[decoding.inputs[1]]}, outputs,
                  "TFLite_Detection_PostProcess")
        .custom_options = settings.GetBuffer();
    return -1;
  }

  template <typename Other>
  int Write(const Other&) {
    throw std::logic_error(node().layer + " cannot be written in TFLite");
  }

  const Inference& inference_;
  const TfliteOptions& options_;
  const Calibration* calibration_;
  TfliteBuilder builder_;
  std::vector<int> tensors_;
  const Step* step_ = nullptr;
};

}  // namespace

std::string TfliteFile(const Inference& inference, const TfliteOptions& options,
                       const Calibration* calibration, std::string_view labels) {
  return Writer(inference, options, calibration).Run(labels);
}

}  // namespace boxwright::exporting
