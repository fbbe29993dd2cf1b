#pragma once

#include <string>
#include <vector>

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// What the backbone's weights expect of pixels.
PixelScaling ScalingOf(const BackboneSettings& settings);
// Its scope in TensorFlow 1 checkpoints: "MobilenetV2".
std::string Tf1Scope(Backbone backbone);

// From the network's image. Under a pyramid, levels 2 to 5; otherwise the last two maps.
std::vector<Value> AddSsdBackbone(Network& network, const SsdSettings& settings);

// The two halves of a Faster R-CNN's backbone.
Value AddProposalFeatures(Network& network, const FasterRcnnSettings& settings);
Value AddClassifierFeatures(Network& network, Value crops, const FasterRcnnSettings& settings);

}  // namespace boxwright
