#include "models/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace boxwright {

LayerName LayerName::InSequential(const std::string& list, int weighted, int index, std::string keras,
                                  std::string tf1) {
  return {fmt::format("{}/layer_with_weights-{}", list, weighted), std::move(keras), std::move(tf1),
          fmt::format("layer-{}", index)};
}

UnitName UnitName::InBackbone(std::string keras_conv, std::string keras_norm, const std::string& tf1) {
  return {{"", std::move(keras_conv), tf1}, {"", std::move(keras_norm), tf1 + "/BatchNorm"}};
}

UnitName UnitName::InList(const std::string& list, int index, const std::string& name) {
  return {{fmt::format("{}/{}", list, index), name + "_conv", name},
          {fmt::format("{}/{}", list, index + 1), name + "_batchnorm", name + "/BatchNorm"}};
}

BiasStart BiasOf(const Hyperparams& hyperparams) {
  const bool has_beta = hyperparams.batch_norm && hyperparams.batch_norm->center;
  return has_beta && !hyperparams.force_use_bias ? BiasStart() : 0.F;
}

int Divisible(double channels, int least) {
  const int rounded = std::max(least, static_cast<int>(channels + 4) / 8 * 8);
  return rounded < 0.9 * channels ? rounded + 8 : rounded;
}

Layers::Layers(Network& network, Part part, std::string tf1_scope, bool train_batch_norm)
    : network_(network), part_(part), tf1_scope_(std::move(tf1_scope)), train_batch_norm_(train_batch_norm) {}

Value Layers::Add(Op op, std::vector<Value> inputs, std::string name) const {
  return network_.graph.Add(std::move(op), std::move(inputs), std::move(name));
}

Value Layers::Conv(Value x, const LayerName& name, int channels, const Window& window,
                   const KernelStyle& style, BiasStart bias) const {
  const Shape shape = {window.size.height, window.size.width, this->channels(x), channels};
  const VariableId kernel = NewKernel(name, {"kernel", "weights"}, shape, style);
  return AddBias(Add(op::Conv{window, kernel}, {x}, name.keras), name, bias, style);
}

Value Layers::TransposedConv(Value x, const LayerName& name, int channels, const Window& window) const {
  const Shape shape = {window.size.height, window.size.width, channels, this->channels(x)};
  const VariableId kernel = NewKernel(name, {"kernel", "weights"}, shape, {});
  return AddBias(Add(op::TransposedConv{window, kernel}, {x}, name.keras), name, 0, {});
}

Value Layers::Depthwise(Value x, const LayerName& name, const Window& window, const KernelStyle& style,
                        BiasStart bias, int multiplier) const {
  const Shape shape = {window.size.height, window.size.width, channels(x), multiplier};
  const VariableId kernel = NewKernel(name, {"depthwise_kernel", "depthwise_weights"}, shape, style);
  if (multiplier > 1) {
    op::Columns copies;
    for (int i = 0; i < channels(x) * multiplier; ++i) copies.picks.push_back(i / multiplier);
    x = Add(copies, {x}, name.keras + "_copies");
  }
  return AddBias(Add(op::Depthwise{window, kernel}, {x}, name.keras), name, bias, style);
}

Value Layers::Separable(Value x, const LayerName& name, int channels, const Window& window,
                        const KernelStyle& depthwise, const KernelStyle& pointwise, BiasStart bias,
                        int multiplier) const {
  x = Depthwise(x, name, window, depthwise, {}, multiplier);
  const Shape shape = {1, 1, this->channels(x), channels};
  const VariableId kernel = NewKernel(name, {"pointwise_kernel", "pointwise_weights"}, shape, pointwise);
  return AddBias(Add(op::Conv{{}, kernel}, {x}, name.keras), name, bias, pointwise);
}

// With a stride of its whole side, the way back has no taps that miss.
Value Layers::Dense(Value x, const LayerName& name, int channels, int side, const KernelStyle& style) const {
  const VariableId kernel =
      NewKernel(name, {"kernel", "weights"}, {int64_t{side} * side * this->channels(x), channels}, style);
  return AddBias(Add(op::Conv{Square(side, side, Padding::kValid), kernel}, {x}, name.keras), name, 0, style);
}

Value Layers::Blend(std::vector<Value> inputs, const LayerName& name, BlendKind kind) const {
  const VariableId weights = NewKernel(name, {"bifpn_combine_weights", "weights"}, {std::ssize(inputs), 1},
                                       {Initializer::Constant(1)});
  return Add(op::Blend{kind, weights}, std::move(inputs), name.keras);
}

Value Layers::SqueezeAndExcite(Value x, const Excitation& excitation, const KernelStyle& style) const {
  Value gates = Add(op::SpatialMean{}, {x}, excitation.reduce.keras + "_mean");
  gates = Activate(Conv(gates, excitation.reduce, excitation.channels, {}, style, 0), excitation.inner);
  gates = Activate(Conv(gates, excitation.expand, channels(x), {}, style, 0), excitation.gate);
  return Add(op::Gate{}, {x, gates}, excitation.expand.keras + "_gate");
}

Value Layers::Norm(Value x, const LayerName& name, const std::optional<BatchNormSettings>& settings) const {
  if (!settings) return x;
  const auto vector = [&](const char* role, float start, Variable::Role kind) {
    return NewVariable(name, {role, role},
                       {.shape = {channels(x)}, .initializer = Initializer::Constant(start), .role = kind});
  };
  op::BatchNorm norm = {.epsilon = settings->epsilon,
                        .decay = settings->decay,
                        .batch_statistics = train_batch_norm_,
                        .unbiased = settings->unbiased};
  if (settings->scale) norm.gamma = vector("gamma", 1, Variable::Role::kTrained);
  if (settings->center) norm.beta = vector("beta", 0, Variable::Role::kTrained);
  norm.mean = vector("moving_mean", 0, Variable::Role::kStatistic);
  norm.variance = vector("moving_variance", 1, Variable::Role::kStatistic);
  return Add(norm, {x}, name.keras);
}

Value Layers::Activate(Value x, ActivationKind kind) const {
  if (kind == ActivationKind::kNone) return x;
  return Add(op::Activation{kind}, {x},
             network_.graph.nodes()[x].layer + (IsCurve(kind) ? "_activation" : "_relu"));
}

Value Layers::NormAndActivate(Value x, const LayerName& name, const Hyperparams& hyperparams) const {
  return Activate(Norm(x, name, hyperparams.batch_norm), hyperparams.activation);
}

Value Layers::Dropout(Value x, float keep_probability, std::string name) const {
  return keep_probability == 1 ? x : Add(op::Dropout{keep_probability}, {x}, std::move(name));
}

Value Layers::Unit(Value x, const UnitName& name, int channels, const Window& window,
                   const Hyperparams& hyperparams, BiasStart bias) const {
  return NormAndActivate(Conv(x, name.conv, channels, window, KernelStyle::Of(hyperparams), bias), name.norm,
                         hyperparams);
}

VariableId Layers::NewVariable(const LayerName& name, Role role, Variable variable) const {
  variable.label = fmt::format("{}/{}", name.keras, role.keras);
  variable.path = name.path.empty() ? variable.label : fmt::format("{}/{}", name.path, role.keras);
  variable.alias = name.alias;
  const VariableId id = network_.graph.AddVariable(std::move(variable));
  if (id == std::ssize(network_.origins)) {
    network_.origins.push_back({part_, fmt::format("{}{}/{}", tf1_scope_, name.tf1, role.tf1)});
  }
  return id;
}

VariableId Layers::NewKernel(const LayerName& name, Role role, Shape shape, const KernelStyle& style) const {
  return NewVariable(name, role,
                     {.shape = std::move(shape), .initializer = style.initializer, .penalty = style.penalty});
}

Value Layers::AddBias(Value x, const LayerName& name, BiasStart bias, const KernelStyle& style) const {
  if (!bias) return x;
  const VariableId id = NewVariable(
      name, {"bias", "biases"},
      {.shape = {channels(x)}, .initializer = Initializer::Constant(*bias), .penalty = style.bias_penalty});
  return Add(op::Bias{id}, {x}, name.keras);
}

}  // namespace boxwright
