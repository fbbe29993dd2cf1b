#include <fmt/format.h>

#include <span>

#include "models/backbones/catalog.h"
#include "models/backbones/mobilenet_layers.h"

namespace boxwright::backbones {
namespace {

using enum ActivationKind;

struct Block {
  double expansion;
  int channels;
  int side;
  int stride;
  ActivationKind activation;
  bool excites;
};

// As detectors have them: from the last stride on, half as wide as the classifiers.
constexpr Block kLarge[] = {{1, 16, 3, 1, kRelu, false},        {4, 24, 3, 2, kRelu, false},
                            {3, 24, 3, 1, kRelu, false},        {3, 40, 5, 2, kRelu, true},
                            {3, 40, 5, 1, kRelu, true},         {3, 40, 5, 1, kRelu, true},
                            {6, 80, 3, 2, kHardSwish, false},   {2.5, 80, 3, 1, kHardSwish, false},
                            {2.3, 80, 3, 1, kHardSwish, false}, {2.3, 80, 3, 1, kHardSwish, false},
                            {6, 112, 3, 1, kHardSwish, true},   {6, 112, 3, 1, kHardSwish, true},
                            {6, 80, 5, 2, kHardSwish, true},    {6, 80, 5, 1, kHardSwish, true},
                            {6, 80, 5, 1, kHardSwish, true}};
constexpr Block kSmall[] = {
    {1, 16, 3, 2, kRelu, true},      {4.5, 24, 3, 2, kRelu, false},   {88. / 24, 24, 3, 1, kRelu, false},
    {4, 40, 5, 2, kHardSwish, true}, {6, 40, 5, 1, kHardSwish, true}, {6, 40, 5, 1, kHardSwish, true},
    {3, 48, 5, 1, kHardSwish, true}, {3, 48, 5, 1, kHardSwish, true}, {6, 48, 5, 2, kHardSwish, true},
    {6, 48, 5, 1, kHardSwish, true}, {6, 48, 5, 1, kHardSwish, true}};

UnitName Named(const std::string& name) { return UnitName::InBackbone(name, name + "/BatchNorm", name); }

BackboneMaps MobileNetV3(const Layers& layers, Value image, const BackboneSettings& given, Use) {
  const std::span<const Block> blocks =
      given.kind == &kMobileNetV3Large ? std::span<const Block>(kLarge) : kSmall;
  // The config's hyperparameters cannot take away the batch norms, nor their gamma and beta.
  BackboneSettings settings = given;
  Hyperparams& hyperparams = settings.hyperparams.value();
  const BatchNormSettings norm = hyperparams.batch_norm.value_or(kMobileNetHyperparams.batch_norm.value());
  hyperparams.batch_norm = {.decay = norm.decay, .epsilon = norm.epsilon, .scale = true};
  const auto width = [&](int channels) {
    return Divisible(channels * double{settings.depth_multiplier}, settings.min_depth);
  };
  const MobileNetLayers ends = MobileNetLayers(layers, settings).With(kHardSwish);

  Value x = ends.Stem(image, Named("Conv"), width(16));
  Value before_last_stride = x;
  for (int index = 0; const Block& block : blocks) {
    const std::string scope = index++ == 0 ? "expanded_conv/" : fmt::format("expanded_conv_{}/", index - 1);
    const MobileNetLayers net = ends.With(block.activation);
    const Value input = x;
    const int wide = Divisible(layers.channels(x) * block.expansion);
    if (wide > layers.channels(x)) x = net.Pointwise(x, Named(scope + "expand"), wide);
    if (block.stride == 2) before_last_stride = x;
    x = net.Depthwise(x, Named(scope + "depthwise"), block.stride, block.side);
    if (block.excites) {
      x = layers.SqueezeAndExcite(
          x,
          {Named(scope + "squeeze_excite/Conv").conv, Named(scope + "squeeze_excite/Conv_1").conv,
           Divisible(layers.channels(x) / 4.0), kRelu, kHardSigmoid},
          KernelStyle::Of(hyperparams));
    }
    x = net.Linear(x, Named(scope + "project"), width(block.channels));
    if (block.stride == 1 && layers.channels(x) == layers.channels(input))
      x = layers.Add(op::Add{}, {input, x}, scope + "add");
  }
  return {{before_last_stride, ends.Pointwise(x, Named("Conv_1"), width(6 * blocks.back().channels))}};
}

constexpr Backbone EndingIn(const char* last_layer) {
  return {.scope = "MobilenetV3",
          .hyperparams = kMobileNetHyperparams,
          .scaling = kPlusMinusOne,
          .whole = MobileNetV3,
          .last_layer = last_layer,
          .is_in_tf2 = false,
          .has_padding = true,
          .refuses_explicit_padding = true};
}

}  // namespace

constexpr Backbone kMobileNetV3Small = EndingIn("layer_13");
constexpr Backbone kMobileNetV3Large = EndingIn("layer_17");

}  // namespace boxwright::backbones
