#include "models/necks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "models/backbones/backbone.h"
#include "models/layers.h"

namespace boxwright {
namespace {

class Neck {
 public:
  Neck(Network& network, const SsdSettings& settings, const std::string& tf1_subscope)
      : layers_(network, Part::kNeck,
                fmt::format("FeatureExtractor/{}/{}", Tf1Scope(settings.backbone.kind), tf1_subscope),
                settings.backbone.train_batch_norm),
        settings_(settings),
        hyperparams_(settings.neck_hyperparams),
        padding_slots_(settings.backbone.explicit_padding ? 1 : 0) {}

  std::vector<Value> ExtraMaps(std::vector<Value> maps, const ExtraMapsSettings& extra) const {
    constexpr std::array kWidths = {512, 256, 256, 128};
    const bool v1 = settings_.backbone.kind == Backbone::kMobileNetV1;
    const std::string_view base = v1 ? "Conv2d_13_pointwise" : "layer_19";
    for (int level = 2; level < extra.levels; ++level) {
      const std::string list =
          Path(fmt::format("{}feature_map_generator/convolutions/{}", v1 ? "_" : "", level));
      const int narrow = Width(kWidths.at(level - 2) / 2);
      const int wide = Width(kWidths.at(level - 2));
      const std::string name = fmt::format("{}_2_Conv2d_{}_3x3_s2_{}", base, level, wide);
      const int slot = 3 + padding_slots_;
      Value x = Unit(maps.back(),
                     UnitName::InList(list, 0, fmt::format("{}_1_Conv2d_{}_1x1_{}", base, level, narrow)),
                     narrow, {});
      if (settings_.depthwise_neck) {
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

  std::vector<Value> Pyramid(const std::vector<Value>& levels_from_2, const PyramidSettings& pyramid) const {
    const int width = Width(pyramid.depth);
    const auto lateral = [&](int level, const std::string& path) {
      const std::string name = fmt::format("projection_{}", level - pyramid.min_level + 1);
      return layers_.Conv(levels_from_2[level - 2], {Path("_fpn_features_generator/" + path), name, name},
                          width, {}, KernelStyle::Of(hyperparams_), 0);
    };
    std::vector<Value> maps = {lateral(5, "top_layers/0")};
    Value carried = maps.back();
    for (int level = 4; level >= pyramid.min_level; --level) {
      const Value side = lateral(level, fmt::format("residual_blocks/{}/0", 4 - level));
      const Value above = layers_.Add(op::Upsample{}, {carried, side}, fmt::format("upsampling_{}", level));
      const Value sum = layers_.Add(op::Add{}, {above, side}, fmt::format("top_down_{}", level));
      maps.push_back(Smooth(sum, fmt::format("_fpn_features_generator/conv_layers/{}", 4 - level),
                            fmt::format("smoothing_{}", level - pyramid.min_level + 1), 1));
      carried = settings_.backbone.dialect == Dialect::kSlim ? sum : maps.back();
    }
    std::ranges::reverse(maps);
    for (int level = 6; level <= pyramid.max_level; ++level) {
      maps.push_back(
          Smooth(maps.back(), fmt::format("_coarse_feature_layers/{}", level - 6), CoarseName(level), 2));
    }
    return maps;
  }

 private:
  static std::string Path(const std::string& path) { return "model/_feature_extractor/" + path; }

  int Width(int channels) const {
    const BackboneSettings& backbone = settings_.backbone;
    return std::max(static_cast<int>(channels * double{backbone.depth_multiplier}), backbone.min_depth);
  }

  Window Three(int stride) const {
    return Square(3, stride, settings_.backbone.explicit_padding ? Padding::kSymmetric : Padding::kSame);
  }

  std::string CoarseName(int level) const {
    if (settings_.backbone.kind == Backbone::kMobileNetV1)
      return fmt::format("bottom_up_Conv2d_{}", level + 8);
    if (settings_.backbone.kind == Backbone::kMobileNetV2)
      return fmt::format("bottom_up_Conv2d_{}", level + 14);
    return fmt::format("bottom_up_block{}", level - 1);
  }

  Value Unit(Value x, const UnitName& name, int channels, const Window& window) const {
    return layers_.Unit(x, name, channels, window, hyperparams_, BiasOf(hyperparams_));
  }

  Value Smooth(Value x, const std::string& list, const std::string& name, int stride) const {
    UnitName unit = UnitName::InList(Path(list), padding_slots_, name);
    if (!settings_.depthwise_neck) return Unit(x, unit, layers_.channels(x), Three(stride));
    unit.conv.keras = name + "_depthwise_conv";
    x = layers_.Separable(x, unit.conv, layers_.channels(x), Three(stride), KernelStyle::Of(hyperparams_), {},
                          BiasOf(hyperparams_));
    return layers_.NormAndActivate(x, unit.norm, hyperparams_);
  }

  Layers layers_;
  const SsdSettings& settings_;
  const Hyperparams& hyperparams_;
  int padding_slots_;  // In the original, explicit padding is one more layer in each list.
};

}  // namespace

std::vector<Value> AddNeck(Network& network, const std::vector<Value>& maps, const SsdSettings& settings) {
  if (const auto* pyramid = std::get_if<PyramidSettings>(&settings.neck)) {
    return Neck(network, settings, "fpn/").Pyramid(maps, *pyramid);
  }
  return Neck(network, settings, "").ExtraMaps(maps, std::get<ExtraMapsSettings>(settings.neck));
}

}  // namespace boxwright
