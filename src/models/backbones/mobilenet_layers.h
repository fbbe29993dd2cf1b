#pragma once

#include "models/backbones/backbone.h"

namespace boxwright::backbones {

inline constexpr Hyperparams kMobileNetHyperparams = {
    {.kind = Initializer::Kind::kTruncatedNormal, .deviation = 0.09F},
    {.l2 = 4e-5F},
    ActivationKind::kRelu6,
    BatchNormSettings{.decay = 0.9997F, .epsilon = 1e-3F, .scale = true}};

// What MobileNets are made of.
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
  Value Depthwise(Value x, const UnitName& name, int stride, int side = 3) const {
    x = layers_.Depthwise(x, name.conv, Square(side, stride, padding_), KernelStyle::Of(hyperparams_), {});
    return layers_.NormAndActivate(x, name.norm, hyperparams_);
  }

  MobileNetLayers With(ActivationKind activation) const {
    MobileNetLayers other = *this;
    other.hyperparams_.activation = activation;
    return other;
  }

 private:
  const Layers& layers_;
  Hyperparams hyperparams_;
  Padding padding_;
};

}  // namespace boxwright::backbones
