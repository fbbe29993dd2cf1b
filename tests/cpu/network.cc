#include "cpu/network.h"

#include <cmath>
#include <utility>

#include "graph/shapes.h"

namespace boxwright::testing {
namespace {

Initializer Around(float mean, float deviation) {
  return {.kind = Initializer::Kind::kTruncatedNormal, .mean = mean, .deviation = deviation};
}

float InverseRoot(int64_t count) { return 1 / std::sqrt(static_cast<float>(count)); }

}  // namespace

Value Network::Input(const Shape& shape, std::vector<float> values) {
  const Value value = graph.Add(op::Input{static_cast<int>(shape.back())}, {}, "input");
  shapes_.push_back(shape);
  Feed(value);
  if (!values.empty()) given_[value] = std::move(values);
  return value;
}

Value Network::Apply(const Op& op, const std::vector<Value>& inputs) {
  const Value value = graph.Add(op, inputs, "op " + std::to_string(op.index()));
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Value input : inputs) shapes.push_back(shape(input));
  shapes_.push_back(InferShape(graph.nodes()[value], shapes));
  return value;
}

Value Network::Conv(Value x, int channels, const Window& window) {
  const Shape kernel = {window.size.height, window.size.width, graph.channels(x), channels};
  const Initializer spread = Around(0, InverseRoot(window.taps() * graph.channels(x)));
  return Apply(op::Conv{window, NewVariable("kernel", kernel, spread)}, {x});
}

Value Network::TransposedConv(Value x, int channels, const Window& window) {
  const Shape kernel = {window.size.height, window.size.width, channels, graph.channels(x)};
  return Apply(
      op::TransposedConv{window, NewVariable("kernel", kernel, Around(0, InverseRoot(graph.channels(x))))},
      {x});
}

Value Network::Blend(const std::vector<Value>& inputs, BlendKind kind) {
  return Apply(op::Blend{kind, NewVariable("blend", {std::ssize(inputs), 1}, Around(0.7F, 1))}, inputs);
}

Value Network::Depthwise(Value x, const Window& window) {
  const Shape kernel = {window.size.height, window.size.width, graph.channels(x), 1};
  const Initializer spread = window.taps() == 1 ? Around(1, 0.25F) : Around(0, InverseRoot(window.taps()));
  return Apply(op::Depthwise{window, NewVariable("depthwise", kernel, spread)}, {x});
}

Value Network::Bias(Value x) {
  return Apply(op::Bias{NewVariable("bias", {graph.channels(x)}, Around(2, 1.5F))}, {x});
}

Value Network::Norm(Value x, NormOptions options) {
  const Shape shape = {graph.channels(x)};
  op::BatchNorm norm = {
      .mean = NewVariable("mean", shape, Around(0, 1), Variable::Role::kStatistic),
      .variance = NewVariable("variance", shape, Around(2, 0.5F), Variable::Role::kStatistic),
      .epsilon = 0.01F,
      .decay = 0.75F,
      .batch_statistics = options.batch_statistics,
      .unbiased = options.unbiased};
  if (options.gamma) norm.gamma = NewVariable("gamma", shape, Around(1, 1.5F));
  if (options.beta) norm.beta = NewVariable("beta", shape, Around(2, 1.5F));
  return Apply(norm, {x});
}

void Network::Freeze(Value layer) {
  for (const VariableId id : VariablesOf(graph.nodes()[layer].op)) graph.Freeze(id);
}

Value Network::Fetch(Value value) {
  request.results.push_back(value);
  return value;
}

Value Network::Score(Value x) {
  const Value elements = Fetch(Apply(op::JoinRows{1}, {Input({shape(x)[0], 1, 1, 1}), x}));
  const op::WeightedSum sum = {InverseRoot(ElementCount(shape(x)))};
  return request.losses.emplace_back(Apply(sum, {elements, Input(shape(elements))}));
}

Numbers Network::Draw(uint64_t seed) const {
  const Random random(seed);
  Numbers numbers = {std::vector<float>(graph.flat_size()), given_, random.Fork("pass")};
  for (const Variable& variable : graph.variables()) {
    Initialize(variable, random.Fork(variable.path), variable.In(std::span(numbers.weights)));
  }
  for (const auto& [value, fed_shape] : request.feeds) {
    if (given_.contains(value)) continue;
    numbers.feeds[value].resize(ElementCount(fed_shape));
    Initialize({.initializer = Around(0, 2)}, random.Fork(value), numbers.feeds[value]);
  }
  return numbers;
}

std::string Network::Describe() const {
  std::string text;
  for (Value value = 0; value < std::ssize(shapes_); ++value) {
    const Node& node = graph.nodes()[value];
    text += "\n  " + std::to_string(value) + " = " + node.layer + " of " +
            ToString(Shape(node.inputs.begin(), node.inputs.end())) + ": " + ToString(shape(value));
  }
  return text;
}

VariableId Network::NewVariable(const std::string& name, const Shape& shape, const Initializer& initializer,
                                Variable::Role role) {
  const std::string path = std::to_string(shapes_.size()) + "/" + name;
  return graph.AddVariable({.path = path, .shape = shape, .initializer = initializer, .role = role});
}

}  // namespace boxwright::testing
