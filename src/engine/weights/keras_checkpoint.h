#pragma once

#include <memory>

#include "engine/weights/source.h"
#include "formats/checkpoint_reader.h"

namespace boxwright {

// From a TensorFlow 2 checkpoint of a detector or of a classifier's backbone.
std::unique_ptr<WeightSource> KerasWeights(CheckpointReader checkpoint);

}  // namespace boxwright
