// The extra maps of SSD, and the feature pyramid.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/backbones/backbone.h"
#include "models/necks/necks.h"

namespace boxwright {
namespace {

class Neck {
 public:
  Neck(Network& network, const NeckStyle& settings, const std::string& tf1_subscope)
      : layers_(network, Part::kNeck,
                fmt::format("FeatureExtractor/{}/{}", settings.backbone.kind->scope, tf1_subscope),
                settings.backbone.train_batch_norm),
        settings_(settings),
        hyperparams_(settings.hyperparams),
        padding_slots_(settings.backbone.explicit_padding ? 1 : 0) {}

  std::vector<Value> ExtraMaps(std::vector<Value> maps, const ExtraMapsSettings& extra) const {
    constexpr std::array kWidths = {512, 256, 256, 128};
    const Backbone& backbone = *settings_.backbone.kind;
    const std::string_view base = backbone.last_layer;
    for (int level = 2; level < extra.levels; ++level) {
      const std::string list =
          fmt::format("model/_feature_extractor/{}/convolutions/{}", backbone.extra_maps, level);
      const int narrow = Width(kWidths.at(level - 2) / 2);
      const int wide = Width(kWidths.at(level - 2));
      const std::string name = fmt::format("{}_2_Conv2d_{}_3x3_s2_{}", base, level, wide);
      const int slot = 3 + padding_slots_;
      Value x = Unit(maps.back(),
                     UnitName::InList(list, 0, fmt::format("{}_1_Conv2d_{}_1x1_{}", base, level, narrow)),
                     narrow, {});
      if (settings_.depthwise) {
        const UnitName depthwise = UnitName::InList(list, slot, name + "_depthwise");
        x = layers_.Depthwise(x, depthwise.conv, Three(2), {}, BiasOf(hyperparams_));
        x = layers_.NormAndActivate(x, depthwise.norm, hyperparams_);
        maps.push_back(Unit(x, UnitName::InList(list, slot + 3, name), wide, {}));
      } else {
        maps.push_back(Unit(x, UnitName::InList(list, slot, name), wide, Three(2)));
      }
    }
    return maps;
  }

  std::vector<Value> Pyramid(const std::vector<Value>& levels_from_2, const PyramidSettings& pyramid,
                             const PyramidPaths& paths) const {
    const int width = Width(pyramid.depth);
    const auto lateral = [&](int level, const std::string& path) {
      const std::string name = fmt::format("projection_{}", level - pyramid.min_level + 1);
      return layers_.Conv(levels_from_2[level - 2], {paths.top_down + "/" + path, name, name}, width, {},
                          KernelStyle::Of(hyperparams_), 0);
    };
    std::vector<Value> maps = {lateral(5, "top_layers/0")};
    Value carried = maps.back();
    for (int level = 4; level >= pyramid.min_level; --level) {
      const Value side = lateral(level, fmt::format("residual_blocks/{}/0", 4 - level));
      const Value above = layers_.Add(op::Upsample{}, {carried, side}, fmt::format("upsampling_{}", level));
      const Value sum = layers_.Add(op::Add{}, {above, side}, fmt::format("top_down_{}", level));
      maps.push_back(Smooth(sum, fmt::format("{}/conv_layers/{}", paths.top_down, 4 - level),
                            fmt::format("smoothing_{}", level - pyramid.min_level + 1), 1));
      carried = settings_.backbone.dialect == Dialect::kSlim ? sum : maps.back();
    }
    std::ranges::reverse(maps);
    for (int level = 6; level <= pyramid.max_level; ++level) {
      maps.push_back(
          Smooth(maps.back(), fmt::format("{}/{}", paths.coarse, level - 6), CoarseName(level), 2));
    }
    return maps;
  }

 private:
  int Width(int channels) const {
    const BackboneSettings& backbone = settings_.backbone;
    return std::max(static_cast<int>(channels * double{backbone.depth_multiplier}), backbone.min_depth);
  }

  Window Three(int stride) const {
    return Square(3, stride, settings_.backbone.explicit_padding ? Padding::kSymmetric : Padding::kSame);
  }

  std::string CoarseName(int level) const {
    const Backbone& backbone = *settings_.backbone.kind;
    return fmt::format("bottom_up_{}{}", backbone.coarse_level, backbone.coarse_number + level - 6);
  }

  Value Unit(Value x, const UnitName& name, int channels, const Window& window) const {
    return layers_.Unit(x, name, channels, window, hyperparams_, BiasOf(hyperparams_));
  }

  Value Smooth(Value x, const std::string& list, const std::string& name, int stride) const {
    UnitName unit = UnitName::InList(list, padding_slots_, name);
    if (!settings_.depthwise) return Unit(x, unit, layers_.channels(x), Three(stride));
    unit.conv.keras = name + "_depthwise_conv";
    x = layers_.Separable(x, unit.conv, layers_.channels(x), Three(stride), KernelStyle::Of(hyperparams_), {},
                          BiasOf(hyperparams_));
    return layers_.NormAndActivate(x, unit.norm, hyperparams_);
  }

  Layers layers_;
  const NeckStyle& settings_;
  const Hyperparams& hyperparams_;
  int padding_slots_;  // In the original, explicit padding is one more layer in each list.
};

}  // namespace

std::vector<Value> AddExtraMaps(Network& network, std::vector<Value> maps, const NeckStyle& style,
                                const ExtraMapsSettings& settings) {
  return Neck(network, style, "").ExtraMaps(std::move(maps), settings);
}

std::vector<Value> AddPyramid(Network& network, const std::vector<Value>& levels, const NeckStyle& style,
                              const PyramidSettings& settings, const PyramidPaths& paths) {
  return Neck(network, style, "fpn/").Pyramid(levels, settings, paths);
}

}  // namespace boxwright
