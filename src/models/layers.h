#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// What the original calls one layer.
struct LayerName {
  std::string path;  // Empty in a backbone, whose layers are numbered once it is whole.
  std::string keras;
  std::string tf1;  // Within the scope of the Layers.
  std::string alias;

  // The `weighted`th with weights in a Keras Sequential, and the `index`th of all. When the original restores
  // one, its layers have no weights yet and go by the index alone. Without that it would start them afresh.
  static LayerName InSequential(const std::string& list, int weighted, int index, std::string keras,
                                std::string tf1 = "");
};

// A convolution and the batch norm after it.
struct UnitName {
  LayerName conv;
  LayerName norm;

  static UnitName InBackbone(std::string keras_conv, std::string keras_norm, const std::string& tf1);
  // Items `index` and `index + 1` of one of the original's lists of layers.
  static UnitName InList(const std::string& list, int index, const std::string& name);
};

struct KernelStyle {
  Initializer initializer;
  Penalty penalty;
  Penalty bias_penalty;

  static KernelStyle Of(const Hyperparams& hyperparams) {
    return {hyperparams.initializer, hyperparams.penalty};
  }
};

// The starting value of a layer's bias, if it has one.
using BiasStart = std::optional<float>;

// A batch norm's beta makes a bias needless.
BiasStart BiasOf(const Hyperparams& hyperparams);

inline Window Square(int side, int stride = 1, Padding padding = Padding::kSame, int dilation = 1) {
  return {{side, side}, stride, dilation, padding};
}

// The nearest multiple of 8, but not a tenth less.
int Divisible(double channels, int least = 8);

// Adds Keras's layers, with their variables, to one part of a network.
class Layers {
 public:
  Layers(Network& network, Part part, std::string tf1_scope, bool train_batch_norm);

  Network& network() const { return network_; }
  int channels(Value x) const { return network_.graph.channels(x); }

  // A layer with no variables.
  Value Add(Op op, std::vector<Value> inputs, std::string name) const;

  Value Conv(Value x, const LayerName& name, int channels, const Window& window, const KernelStyle& style,
             BiasStart bias) const;
  Value TransposedConv(Value x, const LayerName& name, int channels, const Window& window) const;
  // Each of the input's channels gives `multiplier`.
  Value Depthwise(Value x, const LayerName& name, const Window& window, const KernelStyle& style,
                  BiasStart bias, int multiplier = 1) const;
  Value Separable(Value x, const LayerName& name, int channels, const Window& window,
                  const KernelStyle& depthwise, const KernelStyle& pointwise, BiasStart bias,
                  int multiplier = 1) const;
  // It reads all the pixels of an input of this side.
  Value Dense(Value x, const LayerName& name, int channels, int side = 1,
              const KernelStyle& style = {}) const;
  Value Blend(std::vector<Value> inputs, const LayerName& name, BlendKind kind) const;
  // Multiplies each channel by a gate, which two layers make of the channels' means.
  struct Excitation {
    LayerName reduce, expand;
    int channels;
    ActivationKind inner, gate;
  };
  Value SqueezeAndExcite(Value x, const Excitation& excitation, const KernelStyle& style) const;

  // These add nothing where the settings ask for nothing.
  Value Norm(Value x, const LayerName& name, const std::optional<BatchNormSettings>& settings) const;
  Value Activate(Value x, ActivationKind kind) const;
  Value NormAndActivate(Value x, const LayerName& name, const Hyperparams& hyperparams) const;
  Value Dropout(Value x, float keep_probability, std::string name) const;

  // A convolution, batch norm and activation.
  Value Unit(Value x, const UnitName& name, int channels, const Window& window,
             const Hyperparams& hyperparams, BiasStart bias) const;

 private:
  struct Role {
    const char* keras;
    const char* tf1;
  };

  VariableId NewVariable(const LayerName& name, Role role, Variable variable) const;
  VariableId NewKernel(const LayerName& name, Role role, Shape shape, const KernelStyle& style) const;
  Value AddBias(Value x, const LayerName& name, BiasStart bias, const KernelStyle& style) const;

  Network& network_;
  Part part_;
  std::string tf1_scope_;
  bool train_batch_norm_;
};

}  // namespace boxwright
