#pragma once

#include <span>
#include <string>

#include "models/network.h"

namespace boxwright {

// Gives the variables between `input` and `outputs` the paths that they have in a Keras model at `path`:
// "layer_with_weights-N". Those that were made with a path keep it.
void NumberKerasLayers(Network& network, Value input, std::span<const Value> outputs,
                       const std::string& path);

// The same for their origins' backbone paths. A later call goes on with the numbers of the earlier.
void NumberAsClassifier(Network& network, Value input, std::span<const Value> outputs);

}  // namespace boxwright
