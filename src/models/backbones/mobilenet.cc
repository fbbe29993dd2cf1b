#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/backbones/networks.h"

namespace boxwright::backbones {
namespace {

class MobileNetLayers {
 public:
  MobileNetLayers(const Layers& layers, const BackboneSettings& settings)
      : layers_(layers),
        hyperparams_(settings.hyperparams.value()),
        padding_(settings.explicit_padding || settings.dialect == Dialect::kTorch ? Padding::kSymmetric
                                                                                  : Padding::kSame) {}

  Value Stem(Value x, const UnitName& name, int channels) const {
    return layers_.Unit(x, name, channels, Square(3, 2, padding_), hyperparams_, {});
  }
  Value Pointwise(Value x, const UnitName& name, int channels) const {
    return layers_.Unit(x, name, channels, {}, hyperparams_, {});
  }
  Value Linear(Value x, const UnitName& name, int channels) const {
    x = layers_.Conv(x, name.conv, channels, {}, KernelStyle::Of(hyperparams_), {});
    return layers_.Norm(x, name.norm, hyperparams_.batch_norm);
  }
  Value Depthwise(Value x, const UnitName& name, int stride) const {
    x = layers_.Depthwise(x, name.conv, Square(3, stride, padding_), KernelStyle::Of(hyperparams_), {});
    return layers_.NormAndActivate(x, name.norm, hyperparams_);
  }

 private:
  const Layers& layers_;
  Hyperparams hyperparams_;
  Padding padding_;
};

int V1Width(int channels, const BackboneSettings& settings) {
  const auto scaled = [&](int width) { return static_cast<int>(width * double{settings.depth_multiplier}); };
  // Keras applies the multiplier, and the original then applies it again.
  return std::max(scaled(settings.dialect == Dialect::kKeras ? scaled(channels) : channels),
                  settings.min_depth);
}

// The nearest multiple of 8, but not a tenth less.
int Divisible(double channels, int least = 8) {
  const int rounded = std::max(least, static_cast<int>(channels + 4) / 8 * 8);
  return rounded < 0.9 * channels ? rounded + 8 : rounded;
}

struct V2Stage {
  int channels;
  int blocks;
  int stride;
};

constexpr std::array<V2Stage, 7> kV2Stages = {
    {{16, 1, 1}, {24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}};

// Keras raises a width to the minimum only after it has chosen the shortcuts.
int V2WidthBeforeMinimum(int channels, const BackboneSettings& settings) {
  const double scaled = channels * double{settings.depth_multiplier};
  if (settings.dialect == Dialect::kSlim) return Divisible(scaled, settings.min_depth);
  return Divisible(static_cast<int>(scaled));
}

int V2TopWidth(const BackboneSettings& settings, bool thin_top) {
  if (settings.dialect == Dialect::kSlim) return V2WidthBeforeMinimum(thin_top ? 256 : 1280, settings);
  if (settings.dialect == Dialect::kTorch)
    return Divisible(1280 * std::max(double{settings.depth_multiplier}, 1.0));
  return std::max(Divisible(1280 * std::min(double{settings.depth_multiplier}, 1.0)), settings.min_depth);
}

UnitName V2Name(int block, std::string_view layer) {
  const std::string keras =
      block == 0 ? fmt::format("expanded_conv_{}", layer) : fmt::format("block_{}_{}", block, layer);
  const std::string scope = block == 0 ? "expanded_conv" : fmt::format("expanded_conv_{}", block);
  return UnitName::InBackbone(keras, keras + "_BN", fmt::format("{}/{}", scope, layer));
}

}  // namespace

MobileNetMaps MobileNetV1(const Layers& layers, Value image, const BackboneSettings& settings,
                          bool thin_top) {
  constexpr std::array kWidths = {64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024};
  const MobileNetLayers net(layers, settings);
  std::vector<Value> levels;
  Value x = net.Stem(image, UnitName::InBackbone("conv1", "conv1_bn", "Conv2d_0"), V1Width(32, settings));
  for (int block = 1; block <= std::ssize(kWidths); ++block) {
    const auto name = [block](std::string_view keras, std::string_view tf1) {
      const std::string conv = fmt::format("conv_{}_{}", keras, block);
      return UnitName::InBackbone(conv, conv + "_bn", fmt::format("Conv2d_{}_{}", block, tf1));
    };
    const bool halves = block == 2 || block == 4 || block == 6 || block == 12;
    if (halves && block > 2) levels.push_back(x);
    int width = V1Width(kWidths.at(block - 1), settings);
    if (thin_top && block >= 12) {
      width = std::max(static_cast<int>((block == 12 ? 512 : 256) * double{settings.depth_multiplier}),
                       settings.min_depth);
    }
    x = net.Pointwise(net.Depthwise(x, name("dw", "depthwise"), halves ? 2 : 1), name("pw", "pointwise"),
                      width);
  }
  levels.push_back(x);
  return {levels, levels[2]};
}

MobileNetMaps MobileNetV2(const Layers& layers, Value image, const BackboneSettings& settings,
                          bool thin_top) {
  const MobileNetLayers net(layers, settings);
  const auto at_least = [&](int width) { return std::max(width, settings.min_depth); };
  MobileNetMaps maps = {};
  Value x = net.Stem(image, UnitName::InBackbone("Conv1", "bn_Conv1", "Conv"),
                     at_least(V2WidthBeforeMinimum(32, settings)));
  int block = 0;
  for (const V2Stage& stage : kV2Stages) {
    const int width = V2WidthBeforeMinimum(stage.channels, settings);
    if (stage.stride == 2 && block > 1) maps.pyramid.push_back(x);
    for (int repeat = 0; repeat < stage.blocks; ++repeat, ++block) {
      const Value input = x;
      const int stride = repeat == 0 ? stage.stride : 1;
      if (block > 0) x = net.Pointwise(x, V2Name(block, "expand"), 6 * layers.channels(x));
      if (stride == 2) maps.widest_at_level_4 = x;
      x = net.Depthwise(x, V2Name(block, "depthwise"), stride);
      x = net.Linear(x, V2Name(block, "project"), at_least(width));
      if (stride == 1 && layers.channels(input) == width) {
        x = layers.Add(op::Add{}, {input, x}, fmt::format("block_{}_add", block));
      }
    }
  }
  maps.pyramid.push_back(net.Pointwise(x, UnitName::InBackbone("Conv_1", "Conv_1_bn", "Conv_1"),
                                       V2TopWidth(settings, thin_top)));
  return maps;
}

}  // namespace boxwright::backbones
