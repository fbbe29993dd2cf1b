#pragma once

#include <memory>
#include <string>

#include "engine/weights/source.h"
#include "formats/checkpoint_reader.h"

namespace boxwright {

// From a TensorFlow 1 checkpoint of a detector or of one of slim's classifiers.
std::unique_ptr<WeightSource> SlimWeights(CheckpointReader checkpoint);
std::unique_ptr<WeightSource> SlimWeightsOfSingleFile(const std::string& path);

}  // namespace boxwright
