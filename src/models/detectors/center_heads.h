#pragma once

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// Maps, for each cell.
struct CenterPredictions {
  Value logits = 0;
  Value sizes = 0;
  Value offsets = 0;
};

// `stack` counts the backbone's maps, of which each has its own heads.
CenterPredictions AddCenterHeads(Network& network, Value map, int stack, const CenterNetSettings& settings);

}  // namespace boxwright
