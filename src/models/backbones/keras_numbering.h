#pragma once

#include <span>
#include <string>

#include "models/network.h"

namespace boxwright {

// Gives the variables between `input` and `outputs` the paths that they have in a Keras model at `path`:
// "layer_with_weights-N". A later call goes on with the numbers of the backbone as a whole.
void NumberKerasLayers(Network& network, Value input, std::span<const Value> outputs,
                       const std::string& path);

}  // namespace boxwright
