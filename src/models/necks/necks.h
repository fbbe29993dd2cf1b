#pragma once

#include <string>
#include <vector>

#include "models/network.h"
#include "models/settings.h"

// From a backbone's maps to those that the heads read, finest first.
namespace boxwright {

struct NeckStyle {
  const BackboneSettings& backbone;  // Its depth multiplier, padding and batch-norm mode serve the neck too.
  const Hyperparams& hyperparams;
  bool depthwise = false;
};

std::vector<Value> AddExtraMaps(Network& network, std::vector<Value> maps, const NeckStyle& style,
                                const ExtraMapsSettings& settings);

// The paths of its two lists of layers.
struct PyramidPaths {
  std::string top_down;
  std::string coarse;
};

// These take levels 2 to 5.
std::vector<Value> AddPyramid(Network& network, const std::vector<Value>& levels, const NeckStyle& style,
                              const PyramidSettings& settings, const PyramidPaths& paths);
std::vector<Value> AddBiFpn(Network& network, const std::vector<Value>& levels, const NeckStyle& style,
                            const BiFpnSettings& settings);

std::vector<Value> AddCenterNeck(Network& network, const std::vector<Value>& maps, CenterNeck neck);

}  // namespace boxwright
