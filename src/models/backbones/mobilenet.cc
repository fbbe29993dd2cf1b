#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/backbones/catalog.h"
#include "models/backbones/mobilenet_layers.h"

namespace boxwright::backbones {
namespace {

int V1Width(int channels, const BackboneSettings& settings) {
  const auto scaled = [&](int width) { return static_cast<int>(width * double{settings.depth_multiplier}); };
  // Keras applies the multiplier, and the original then applies it again.
  return std::max(scaled(settings.dialect == Dialect::kKeras ? scaled(channels) : channels),
                  settings.min_depth);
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

BackboneMaps MobileNetV1(const Layers& layers, Value image, const BackboneSettings& settings, Use use) {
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
    if (use == Use::kThinPyramid && block >= 12) {
      width = std::max(static_cast<int>((block == 12 ? 512 : 256) * double{settings.depth_multiplier}),
                       settings.min_depth);
    }
    x = net.Pointwise(net.Depthwise(x, name("dw", "depthwise"), halves ? 2 : 1), name("pw", "pointwise"),
                      width);
  }
  levels.push_back(x);
  return {use == Use::kExtraMaps ? std::vector{levels[2], levels[3]} : levels};
}

BackboneMaps MobileNetV2(const Layers& layers, Value image, const BackboneSettings& settings, Use use) {
  const MobileNetLayers net(layers, settings);
  const auto at_least = [&](int width) { return std::max(width, settings.min_depth); };
  std::vector<Value> maps;
  Value x = net.Stem(image, UnitName::InBackbone("Conv1", "bn_Conv1", "Conv"),
                     at_least(V2WidthBeforeMinimum(32, settings)));
  int block = 0;
  for (const V2Stage& stage : kV2Stages) {
    const int width = V2WidthBeforeMinimum(stage.channels, settings);
    const bool ends_level = block == 3 || block == 6 || block == (use == Use::kCenters ? 10 : 13);
    if (ends_level && use != Use::kExtraMaps) maps.push_back(x);
    for (int repeat = 0; repeat < stage.blocks; ++repeat, ++block) {
      const Value input = x;
      const int stride = repeat == 0 ? stage.stride : 1;
      if (block > 0) x = net.Pointwise(x, V2Name(block, "expand"), 6 * layers.channels(x));
      if (block == 13 && use == Use::kExtraMaps) maps.push_back(x);
      x = net.Depthwise(x, V2Name(block, "depthwise"), stride);
      x = net.Linear(x, V2Name(block, "project"), at_least(width));
      if (stride == 1 && layers.channels(input) == width) {
        x = layers.Add(op::Add{}, {input, x}, fmt::format("block_{}_add", block));
      }
    }
  }
  maps.push_back(net.Pointwise(x, UnitName::InBackbone("Conv_1", "Conv_1_bn", "Conv_1"),
                               V2TopWidth(settings, use == Use::kThinPyramid)));
  return {maps};
}

}  // namespace

constexpr Backbone kMobileNetV1 = {.scope = "MobilenetV1",
                                   .hyperparams = kMobileNetHyperparams,
                                   .scaling = kPlusMinusOne,
                                   .whole = MobileNetV1,
                                   .last_layer = "Conv2d_13_pointwise",
                                   .extra_maps = "_feature_map_generator",
                                   .coarse_level = "Conv2d_",
                                   .coarse_number = 14,
                                   .has_padding = true};

constexpr Backbone kMobileNetV2 = {.scope = "MobilenetV2",
                                   .hyperparams = kMobileNetHyperparams,
                                   .scaling = kPlusMinusOne,
                                   .whole = MobileNetV2,
                                   .last_layer = "layer_19",
                                   .coarse_level = "Conv2d_",
                                   .coarse_number = 20,
                                   .has_padding = true};

}  // namespace boxwright::backbones
