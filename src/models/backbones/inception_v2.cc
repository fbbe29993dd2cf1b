#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "models/backbones/catalog.h"

namespace boxwright::backbones {
namespace {

// The widths of a block's branches. One without the first strides, and passes its pool on as it is.
struct Mixed {
  const char* name;
  int single;
  int short_narrow, short_wide;
  int long_narrow, long_wide;
  int pooled;
};

constexpr Mixed kBlocks[] = {{"3b", 64, 64, 64, 64, 96, 32},       {"3c", 64, 64, 96, 64, 96, 64},
                             {"4a", 0, 128, 160, 64, 96, 0},       {"4b", 224, 64, 96, 96, 128, 128},
                             {"4c", 192, 96, 128, 96, 128, 128},   {"4d", 160, 128, 160, 128, 160, 96},
                             {"4e", 96, 128, 192, 160, 192, 96},   {"5a", 0, 128, 192, 192, 256, 0},
                             {"5b", 352, 192, 320, 160, 224, 128}, {"5c", 352, 192, 320, 192, 224, 128}};
constexpr int kBlocksToFirstMap = 5;
constexpr int kBlocksOfFirstStage = 7;

class Inception {
 public:
  Inception(const Layers& layers, const BackboneSettings& settings)
      : layers_(layers), settings_(settings), hyperparams_(settings.hyperparams.value()) {}

  Value Stem(Value x) const {
    const UnitName name = Named("Conv2d_1a_7x7");
    const KernelStyle style = KernelStyle::Of(Deviating(1));
    x = layers_.Separable(x, name.conv, Width(64), Square(7, 2), style, style, Bias(),
                          std::clamp(Width(64) / 3, 1, 8));
    x = layers_.NormAndActivate(x, name.norm, hyperparams_);
    x = layers_.Add(op::MaxPool{Square(3, 2)}, {x}, "MaxPool_2a_3x3");
    x = Unit(Unit(x, "Conv2d_2b_1x1", 64, {}, Deviating(0.1F)), "Conv2d_2c_3x3", 192, Square(3),
             hyperparams_);
    return layers_.Add(op::MaxPool{Square(3, 2)}, {x}, "MaxPool_3a_3x3");
  }

  Value Blocks(Value x, std::span<const Mixed> blocks) const {
    for (const Mixed& block : blocks) x = Block(x, block);
    return x;
  }

 private:
  static UnitName Named(const std::string& name) {
    return UnitName::InBackbone(name, name + "/BatchNorm", name);
  }
  BiasStart Bias() const { return hyperparams_.batch_norm ? BiasStart() : 0.F; }
  int Width(int channels) const {
    return std::max(static_cast<int>(channels * double{settings_.depth_multiplier}), settings_.min_depth);
  }
  Hyperparams Deviating(float deviation) const {
    Hyperparams own = hyperparams_;
    own.initializer = {.kind = Initializer::Kind::kTruncatedNormal, .deviation = deviation};
    return own;
  }
  Value Unit(Value x, const std::string& name, int channels, const Window& window,
             const Hyperparams& hyperparams) const {
    return layers_.Unit(x, Named(name), Width(channels), window, hyperparams, Bias());
  }

  Value Block(Value x, const Mixed& block) const {
    const bool strides = block.single == 0;
    std::vector<Value> ends;
    const auto in_branch = [&](const char* layer) {
      return fmt::format("Mixed_{}/Branch_{}/{}", block.name, ends.size(), layer);
    };
    const auto narrow = [&](int channels) {
      return Unit(x, in_branch("Conv2d_0a_1x1"), channels, {}, Deviating(0.09F));
    };
    const auto last = [&](Value y, const char* layer, int channels) {
      return Unit(y, in_branch(strides ? "Conv2d_1a_3x3" : layer), channels, Square(3, strides ? 2 : 1),
                  hyperparams_);
    };
    if (!strides) ends.push_back(Unit(x, in_branch("Conv2d_0a_1x1"), block.single, {}, hyperparams_));
    ends.push_back(last(narrow(block.short_narrow), "Conv2d_0b_3x3", block.short_wide));
    const Value middle =
        Unit(narrow(block.long_narrow), in_branch("Conv2d_0b_3x3"), block.long_wide, Square(3), hyperparams_);
    ends.push_back(last(middle, "Conv2d_0c_3x3", block.long_wide));
    const bool takes_maxima = strides || &block == std::end(kBlocks) - 1;
    const Window pool = Square(3, strides ? 2 : 1);
    const Value pooled =
        layers_.Add(takes_maxima ? Op(op::MaxPool{pool}) : op::AveragePool{pool}, {x}, in_branch("pool"));
    ends.push_back(strides ? pooled
                           : Unit(pooled, in_branch("Conv2d_0b_1x1"), block.pooled, {}, Deviating(0.1F)));
    return layers_.Add(op::Concat{}, ends, fmt::format("Mixed_{}", block.name));
  }

  const Layers& layers_;
  const BackboneSettings& settings_;
  Hyperparams hyperparams_;
};

BackboneMaps LastTwoMaps(const Layers& layers, Value image, const BackboneSettings& settings, Use) {
  const Inception net(layers, settings);
  const Value first = net.Blocks(net.Stem(image), std::span(kBlocks).first(kBlocksToFirstMap));
  return {{first, net.Blocks(first, std::span(kBlocks).subspan(kBlocksToFirstMap))}};
}

Value FirstStage(const Layers& layers, Value image, const BackboneSettings& settings, int) {
  const Inception net(layers, settings);
  return net.Blocks(net.Stem(image), std::span(kBlocks).first(kBlocksOfFirstStage));
}

Value SecondStage(const Layers& layers, Value crops, const BackboneSettings& settings) {
  return Inception(layers, settings).Blocks(crops, std::span(kBlocks).subspan(kBlocksOfFirstStage));
}

}  // namespace

constexpr Backbone kInceptionV2 = {
    .scope = "InceptionV2",
    .hyperparams = {.batch_norm = BatchNormSettings{.decay = 0.9997F, .epsilon = 1e-3F, .scale = true}},
    .scaling = kPlusMinusOne,
    .whole = LastTwoMaps,
    .first_stage = FirstStage,
    .second_stage = SecondStage,
    .last_layer = "Mixed_5c",
    .is_in_tf2 = false,
    .has_stride_8 = false,
    .has_padding = true};

}  // namespace boxwright::backbones
