#pragma once

#include <vector>

#include "models/layers.h"

// Each network, written once for all its dialects. The settings' hyperparameters are always set here.
namespace boxwright::backbones {

struct MobileNetMaps {
  std::vector<Value> pyramid;  // Levels 2 to 5.
  Value widest_at_level_4;
};

// `thin_top` narrows the last layers, as the original does under a pyramid of separable convolutions.
MobileNetMaps MobileNetV1(const Layers& layers, Value image, const BackboneSettings& settings, bool thin_top);
MobileNetMaps MobileNetV2(const Layers& layers, Value image, const BackboneSettings& settings, bool thin_top);

// Levels 2 to 5.
std::vector<Value> ResNetPyramid(const Layers& layers, Value image, const BackboneSettings& settings);
Value ResNetFirstStage(const Layers& layers, Value image, const BackboneSettings& settings, int stride);
Value ResNetSecondStage(const Layers& layers, Value crops, const BackboneSettings& settings);

Value InceptionResNetFirstStage(const Layers& layers, Value image, const BackboneSettings& settings,
                                int stride);
Value InceptionResNetSecondStage(const Layers& layers, Value crops, const BackboneSettings& settings);

}  // namespace boxwright::backbones
