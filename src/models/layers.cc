#include "models/layers.h"

#include <fmt/format.h>

#include <utility>

namespace boxwright {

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

Layers::Layers(Network& network, Part part, std::string tf1_scope, bool train_batch_norm)
    : network_(network), part_(part), tf1_scope_(std::move(tf1_scope)), train_batch_norm_(train_batch_norm) {}

Value Layers::Add(Op op, std::vector<Value> inputs, std::string name) const {
  return network_.graph.Add(std::move(op), std::move(inputs), std::move(name));
}

Value Layers::Conv(Value x, const LayerName& name, int channels, const Window& window,
                   const KernelStyle& style, BiasStart bias) const {
  const Shape shape = {window.size.height, window.size.width, this->channels(x), channels};
  const VariableId kernel = NewKernel(name, {"kernel", "weights"}, shape, style);
  return AddBias(Add(op::Conv{window, kernel}, {x}, name.keras), name, bias);
}

Value Layers::Depthwise(Value x, const LayerName& name, const Window& window, const KernelStyle& style,
                        BiasStart bias) const {
  const Shape shape = {window.size.height, window.size.width, channels(x), 1};
  const VariableId kernel = NewKernel(name, {"depthwise_kernel", "depthwise_weights"}, shape, style);
  return AddBias(Add(op::Depthwise{window, kernel}, {x}, name.keras), name, bias);
}

Value Layers::Separable(Value x, const LayerName& name, int channels, const Window& window,
                        const KernelStyle& depthwise, const KernelStyle& pointwise, BiasStart bias) const {
  x = Depthwise(x, name, window, depthwise, {});
  const Shape shape = {1, 1, this->channels(x), channels};
  const VariableId kernel = NewKernel(name, {"pointwise_kernel", "pointwise_weights"}, shape, pointwise);
  return AddBias(Add(op::Conv{{}, kernel}, {x}, name.keras), name, bias);
}

Value Layers::Dense(Value x, const LayerName& name, int channels) const {
  const VariableId kernel = NewKernel(name, {"kernel", "weights"}, {this->channels(x), channels}, {});
  return AddBias(Add(op::Conv{{}, kernel}, {x}, name.keras), name, 0);
}

Value Layers::Norm(Value x, const LayerName& name, const std::optional<BatchNormSettings>& settings) const {
  if (!settings) return x;
  const auto vector = [&](const char* role, float start, Variable::Role kind) {
    return NewVariable(name, {role, role},
                       {.shape = {channels(x)}, .initializer = Initializer::Constant(start), .role = kind});
  };
  op::BatchNorm norm = {
      .epsilon = settings->epsilon, .decay = settings->decay, .batch_statistics = train_batch_norm_};
  if (settings->scale) norm.gamma = vector("gamma", 1, Variable::Role::kTrained);
  if (settings->center) norm.beta = vector("beta", 0, Variable::Role::kTrained);
  norm.mean = vector("moving_mean", 0, Variable::Role::kStatistic);
  norm.variance = vector("moving_variance", 1, Variable::Role::kStatistic);
  return Add(norm, {x}, name.keras);
}

Value Layers::Activate(Value x, ActivationKind kind) const {
  if (kind == ActivationKind::kNone) return x;
  return Add(op::Activation{kind}, {x}, network_.graph.nodes()[x].layer + "_relu");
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

Value Layers::AddBias(Value x, const LayerName& name, BiasStart bias) const {
  if (!bias) return x;
  const VariableId id = NewVariable(name, {"bias", "biases"},
                                    {.shape = {channels(x)}, .initializer = Initializer::Constant(*bias)});
  return Add(op::Bias{id}, {x}, name.keras);
}

}  // namespace boxwright
