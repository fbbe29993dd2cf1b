#pragma once

#include <vector>

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// From the maps of AddSsdBackbone to those that the heads read, finest first.
std::vector<Value> AddNeck(Network& network, const std::vector<Value>& maps, const SsdSettings& settings);

}  // namespace boxwright
