#include <fmt/format.h>

#include "models/backbones/catalog.h"
#include "models/backbones/resnet_family.h"

namespace boxwright::backbones {
namespace {

LayerName Named(const std::string& name) { return {"", name, name}; }

// Each block normalises its input, and the last of a stage strides.
Value Block(const Layers& layers, Value input, const Hyperparams& hyperparams, int stage, int block,
            int stride) {
  const std::string prefix = fmt::format("conv{}_block{}_", stage, block);
  const auto unit = [&](Value x, const char* index, const Window& window) {
    return layers.Unit(x, {Named(prefix + index + "_conv"), Named(prefix + index + "_bn")}, 16 << stage,
                       window, hyperparams, {});
  };
  const auto widen = [&](Value x, const char* name) {
    return layers.Conv(x, Named(prefix + name), 64 << stage, {}, {}, 0);
  };
  const Value active = layers.NormAndActivate(input, Named(prefix + "preact_bn"), hyperparams);
  Value shortcut = block == 1 ? widen(active, "0_conv") : input;
  if (stride > 1) shortcut = layers.Add(op::MaxPool{Square(1, stride)}, {input}, prefix + "subsample");
  const Value x = unit(unit(active, "1", {}), "2", Square(3, stride, Padding::kSymmetric));
  return layers.Add(op::Add{}, {shortcut, widen(x, "3_conv")}, prefix + "out");
}

BackboneMaps ResNetV2(const Layers& layers, Value image, const BackboneSettings& settings, Use) {
  const Hyperparams& hyperparams = settings.hyperparams.value();
  Value x = layers.Conv(image, Named("conv1_conv"), 64, Square(7, 2, Padding::kSymmetric), {}, 0);
  x = layers.Add(op::MaxPool{.window = Square(3, 2, Padding::kSymmetric), .pads_with_zeros = true}, {x},
                 "pool1_pool");
  for (int stage = 2; stage <= 5; ++stage) {
    const int blocks = ResNetBlocks(settings.kind->depth, stage);
    for (int block = 1; block <= blocks; ++block)
      x = Block(layers, x, hyperparams, stage, block, block == blocks && stage < 5 ? 2 : 1);
  }
  return {{x}, layers.NormAndActivate(x, Named("post_bn"), hyperparams)};
}

constexpr Backbone OfDepth(const char* scope, int depth) {
  return {.scope = scope,
          .depth = depth,
          .hyperparams = kKerasResNetHyperparams,
          .scaling = kPlusMinusOne,
          .whole = ResNetV2,
          .has_widths = false};
}

}  // namespace

constexpr Backbone kResNet50V2 = OfDepth("resnet_v2_50", 50);
constexpr Backbone kResNet101V2 = OfDepth("resnet_v2_101", 101);

}  // namespace boxwright::backbones
