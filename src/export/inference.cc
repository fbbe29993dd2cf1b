#include "export/inference.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"
#include "graph/blend.h"
#include "graph/box_ops.h"
#include "graph/shapes.h"

namespace boxwright::exporting {
namespace {

class Folding {
 public:
  Folding(const Inference& inference, std::span<const float> weights)
      : inference_(inference), weights_(weights), readers_(inference.bound.size()) {
    for (Value value = 0; value < std::ssize(readers_); ++value) {
      if (!inference.bound[value].needed) continue;
      for (const Value input : inference.node(value).inputs) readers_[input].push_back(value);
    }
  }

  std::vector<Step> Steps() const {
    std::vector<Step> steps;
    std::vector<bool> is_done(readers_.size());
    for (Value value = 0; value < std::ssize(readers_); ++value) {
      if (!inference_.bound[value].needed || inference_.bound[value].fed || is_done[value]) continue;
      Step& step = steps.emplace_back(value, value, Begin(value));
      if (const auto* blend = std::get_if<op::Blend>(&inference_.node(value).op))
        step.shares = BlendShares(blend->kind, Weights(blend->weights));
      const auto take = [&](Value next) { is_done[step.result = next] = true; };
      while (step.layer && HasOneReader(step.result) && Fold(Next(step.result), *step.layer))
        take(Next(step.result));
      const bool is_sum = std::holds_alternative<op::Add>(inference_.node(value).op);
      if (!(step.layer || is_sum) || !HasOneReader(step.result)) continue;
      if (const auto* activation = std::get_if<op::Activation>(&inference_.node(Next(step.result)).op);
          activation != nullptr && !IsCurve(activation->kind)) {
        step.activation = activation->kind;
        take(Next(step.result));
      }
    }
    return steps;
  }

 private:
  bool HasOneReader(Value value) const { return readers_[value].size() == 1; }
  Value Next(Value value) const { return readers_[value].front(); }
  std::span<const float> Weights(VariableId id) const {
    return inference_.detector.graph().variables()[id].In(weights_);
  }

  std::optional<Layer> Begin(Value value) const {
    const Node& node = inference_.node(value);
    Layer layer = {.is_depthwise = true, .bias = std::vector<float>(node.channels)};
    if (const auto* conv = std::get_if<op::Conv>(&node.op)) {
      layer.window = conv->window;
      layer.is_depthwise = false;
      layer.inputs = inference_.node(node.inputs[0]).channels;
      layer.kernel.assign_range(Weights(conv->kernel));
    } else if (const auto* transposed = std::get_if<op::TransposedConv>(&node.op)) {
      layer = {transposed->window,
               false,
               node.channels,
               {},
               std::vector<float>(inference_.node(node.inputs[0]).channels)};
      layer.kernel.assign_range(Weights(transposed->kernel));
      layer = {layer.window,
               false,
               layer.outputs(),
               layer.Arranged({0, 1, 3, 2}),
               std::vector<float>(node.channels),
               inference_.shape(value)};
    } else if (const auto* columns = std::get_if<op::Columns>(&node.op);
               columns != nullptr && inference_.shape(value).size() == 4) {
      layer.is_depthwise = false;
      layer.inputs = inference_.node(node.inputs[0]).channels;
      layer.kernel.resize(layer.inputs * node.channels);
      for (int out = 0; out < node.channels; ++out)
        layer.kernel[columns->picks[out] * node.channels + out] = 1;
    } else if (const auto* depthwise = std::get_if<op::Depthwise>(&node.op)) {
      Require(depthwise->window.dilation == 1, "TensorFlow does not dilate a depthwise layer on a CPU");
      layer.window = depthwise->window;
      layer.kernel.assign_range(Weights(depthwise->kernel));
    } else {
      layer.kernel.assign(node.channels, 1);
      if (!Fold(value, layer)) return std::nullopt;
    }
    return layer;
  }

  // False if the op is neither a bias nor a batch norm.
  bool Fold(Value value, Layer& layer) const {
    const Op& op = inference_.node(value).op;
    if (const auto* bias = std::get_if<op::Bias>(&op)) {
      std::ranges::transform(layer.bias, Weights(bias->bias), layer.bias.begin(), std::plus());
      return true;
    }
    const auto* norm = std::get_if<op::BatchNorm>(&op);
    if (norm == nullptr) return false;
    std::vector<float> factors(layer.outputs());
    for (size_t i = 0; i < factors.size(); ++i) {
      const float gamma = norm->gamma ? Weights(*norm->gamma)[i] : 1;
      const float beta = norm->beta ? Weights(*norm->beta)[i] : 0;
      factors[i] = gamma / std::sqrt(Weights(norm->variance)[i] + norm->epsilon);
      layer.bias[i] = (layer.bias[i] - Weights(norm->mean)[i]) * factors[i] + beta;
    }
    for (const auto row : layer.kernel | std::views::chunk(layer.outputs()))
      std::ranges::transform(row, factors, row.begin(), std::multiplies());
    return true;
  }

  const Inference& inference_;
  std::span<const float> weights_;
  std::vector<std::vector<Value>> readers_;
};

}  // namespace

std::vector<float> Layer::Arranged(const std::array<int, 4>& order) const {
  const std::array<int64_t, 4> lengths = {window.size.height, window.size.width, inputs, outputs()};
  const std::array<int64_t, 4> strides = {lengths[1] * inputs * outputs(), inputs * outputs(), outputs(), 1};
  const auto along = [&](int axis) {
    const int64_t stride = strides.at(order.at(axis));
    return std::views::iota(int64_t{0}, lengths.at(order.at(axis)) * stride) | std::views::stride(stride);
  };
  std::vector<float> values;
  values.reserve(kernel.size());
  for (const auto [a, b, c, d] : std::views::cartesian_product(along(0), along(1), along(2), along(3)))
    values.push_back(kernel[a + b + c + d]);
  return values;
}

Inference::Inference(const Detector& source, std::span<const float> weights, const Resizer& its_resizer)
    : detector(source),
      resizer(its_resizer),
      size(resizer.FixedSize().value_or(Size{resizer.max_dimension, resizer.max_dimension})),
      request(detector.MakeRequest(Task::kDetect, 1, size)),
      bound(Bind(detector.graph(), request)) {
  steps = Folding(*this, weights).Steps();
}

std::vector<Box> Inference::AnchorsAt(Value value, const op::Anchors& op) const {
  std::vector<Size> sizes;
  for (const Value input : node(value).inputs) sizes.push_back(SizeOf(shape(input)));
  return AnchorsOf(op, std::span(sizes).subspan(1), sizes.front(), /*training=*/false);
}

std::optional<Margins> FixedMargins(const Window& window) {
  if (window.padding == Padding::kValid || window.taps() == 1) return Margins();
  if (window.padding == Padding::kSame && window.stride > 1) return std::nullopt;
  const Size reach = window.Reach();
  return Margins{{(reach.height - 1) / 2, (reach.width - 1) / 2}, {reach.height / 2, reach.width / 2}};
}

bool NeedsOwnPadding(const Window& window) {
  return window.padding == Padding::kSymmetric && window.stride > 1 && window.taps() > 1;
}

}  // namespace boxwright::exporting
