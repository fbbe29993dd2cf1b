#pragma once

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// Whether the original, on TensorFlow 2, computes from these settings what `network` computes.
// The network is of the same settings, in any dialect.
bool AgreesWithOriginal(const Network& network, const ModelSettings& model);

}  // namespace boxwright
