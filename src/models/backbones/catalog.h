#pragma once

#include <array>

#include "models/backbones/backbone.h"

namespace boxwright::backbones {

extern const Backbone kMobileNetV1, kMobileNetV2, kMobileNetV3Small, kMobileNetV3Large;
extern const Backbone kResNet50, kResNet101, kResNet152;
// As keras.applications has them, for CenterNet.
extern const Backbone kKerasResNet50, kKerasResNet101, kResNet50V2, kResNet101V2;
extern const Backbone kInceptionV2, kInceptionResNetV2;
extern const std::array<Backbone, 8> kEfficientNets;  // B0 to B7.
extern const Backbone kHourglass10, kHourglass20, kHourglass32, kHourglass52, kHourglass104;

}  // namespace boxwright::backbones
