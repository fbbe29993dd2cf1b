#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/backbones/catalog.h"
#include "models/backbones/resnet_family.h"

namespace boxwright::backbones {
namespace {

class ResNet {
 public:
  // How a stage differs from one that keeps its size.
  struct Pace {
    int first_stride = 1;
    int last_stride = 1;
    int dilation = 1;
  };

  ResNet(const Layers& layers, const BackboneSettings& settings)
      : layers_(layers), settings_(settings), hyperparams_(settings.hyperparams.value()) {
    // Slim hands each layer its own batch norm's settings, which the config's do not displace.
    if (is_slim()) hyperparams_.batch_norm = settings.kind->hyperparams.batch_norm;
  }

  Value Stem(Value image) const {
    const Value x =
        layers_.Unit(image, UnitName::InBackbone("conv1_conv", "conv1_bn", "conv1"),
                     is_slim() ? 64 : Width(64), Square(7, 2, Padding::kSymmetric), hyperparams_, Bias());
    return layers_.Add(
        op::MaxPool{Square(3, 2, is_torch() || is_application() ? Padding::kSymmetric : Padding::kSame)}, {x},
        "pool1_pool");
  }

  Value Stage(Value x, int stage, Pace pace) const {
    const int blocks = ResNetBlocks(settings_.kind->depth, stage);
    for (int block = 1; block <= blocks; ++block) {
      const int stride = (block == 1 ? pace.first_stride : 1) * (block == blocks ? pace.last_stride : 1);
      // Torch's weights expect the first 3x3 to see the finer map of the stage before.
      x = Block(x, stage, block, stride, block == 1 && is_torch() ? 1 : pace.dilation);
    }
    return x;
  }

 private:
  bool is_slim() const { return settings_.dialect == Dialect::kSlim; }
  bool is_torch() const { return settings_.dialect == Dialect::kTorch; }
  // The original's own Keras ResNet is that of keras.applications, less its biases and its pool's padding.
  bool is_application() const { return settings_.kind->reads_bgr && settings_.dialect == Dialect::kKeras; }
  BiasStart Bias() const { return is_application() ? 0.F : BiasStart(); }

  int Width(int channels) const {
    return std::max(static_cast<int>(channels * double{settings_.depth_multiplier}), settings_.min_depth);
  }

  Value Block(Value input, int stage, int block, int stride, int dilation) const {
    const std::string prefix = fmt::format("conv{}_block{}", stage, block);
    const auto normalized = [&](Value x, int index, int channels, const Window& window) {
      constexpr std::array kTf1Names = {"shortcut", "conv1", "conv2", "conv3"};
      const UnitName name = UnitName::InBackbone(
          fmt::format("{}_{}_conv", prefix, index), fmt::format("{}_{}_bn", prefix, index),
          fmt::format("block{}/unit_{}/bottleneck_v1/{}", stage - 1, block, kTf1Names.at(index)));
      x = layers_.Conv(x, name.conv, channels, window, KernelStyle::Of(hyperparams_), Bias());
      return layers_.Norm(x, name.norm, hyperparams_.batch_norm);
    };
    const int narrow = Width(16 << stage);
    const int wide = is_slim() ? 4 * narrow : Width(64 << stage);
    const bool strides_early = block == 1 && !is_torch();
    Value x = normalized(input, 1, narrow, Square(1, strides_early ? stride : 1));
    x = layers_.Activate(x, hyperparams_.activation);
    x = normalized(x, 2, narrow, Square(3, strides_early ? 1 : stride, Padding::kSymmetric, dilation));
    x = layers_.Activate(x, hyperparams_.activation);
    x = normalized(x, 3, wide, {});

    Value shortcut = input;
    if (is_slim() ? layers_.channels(input) != wide : block == 1) {
      shortcut = normalized(input, 0, wide, Square(1, stride));
    } else if (stride > 1) {
      shortcut = layers_.Add(op::MaxPool{Square(1, stride)}, {input}, prefix + "_subsample");
    }
    // In slim the config's activation does not reach this one.
    return layers_.Activate(layers_.Add(op::Add{}, {shortcut, x}, prefix + "_add"),
                            is_slim() ? ActivationKind::kRelu : hyperparams_.activation);
  }

  const Layers& layers_;
  const BackboneSettings& settings_;
  Hyperparams hyperparams_;
};

// Under a pyramid, slim subsamples between stages, which is what Keras's strided 1x1 layers do.
BackboneMaps Levels(const Layers& layers, Value image, const BackboneSettings& settings, Use) {
  const ResNet net(layers, settings);
  std::vector<Value> levels = {net.Stage(net.Stem(image), 2, {})};
  for (int stage = 3; stage <= 5; ++stage)
    levels.push_back(net.Stage(levels.back(), stage, {.first_stride = 2}));
  return {levels};
}

Value FirstStage(const Layers& layers, Value image, const BackboneSettings& settings, int stride) {
  const ResNet net(layers, settings);
  const int last_stride = stride / 8;
  const int dilation = 16 / stride;
  Value x = net.Stem(image);
  if (settings.dialect == Dialect::kSlim) {
    x = net.Stage(x, 2, {.last_stride = 2});
    x = net.Stage(x, 3, {.last_stride = last_stride});
    return net.Stage(x, 4, {.dilation = dilation});
  }
  x = net.Stage(x, 2, {});
  x = net.Stage(x, 3, {.first_stride = 2});
  return net.Stage(x, 4, {.first_stride = last_stride, .dilation = dilation});
}

Value SecondStage(const Layers& layers, Value crops, const BackboneSettings& settings) {
  return ResNet(layers, settings)
      .Stage(crops, 5, {.first_stride = settings.dialect == Dialect::kSlim ? 1 : 2});
}

constexpr Backbone OfTheOriginal(const char* scope, int depth) {
  return {.scope = scope,
          .depth = depth,
          .hyperparams = {{.kind = Initializer::Kind::kScaledTruncatedNormal, .fan = Initializer::Fan::kIn},
                          {.l2 = 2e-4F},
                          ActivationKind::kRelu,
                          BatchNormSettings{.decay = 0.997F, .epsilon = 1e-5F, .scale = true}},
          .scaling = {.offset = {-123.68F, -116.779F, -103.939F}},
          .whole = Levels,
          .first_stage = FirstStage,
          .second_stage = SecondStage};
}

constexpr Backbone AsApplication(Backbone backbone) {
  backbone.hyperparams = kKerasResNetHyperparams;
  backbone.reads_bgr = true;
  backbone.has_widths = false;
  return backbone;
}

}  // namespace

constexpr Backbone kResNet50 = OfTheOriginal("resnet_v1_50", 50);
constexpr Backbone kResNet101 = OfTheOriginal("resnet_v1_101", 101);
constexpr Backbone kResNet152 = OfTheOriginal("resnet_v1_152", 152);
constexpr Backbone kKerasResNet50 = AsApplication(kResNet50);
constexpr Backbone kKerasResNet101 = AsApplication(kResNet101);

}  // namespace boxwright::backbones
