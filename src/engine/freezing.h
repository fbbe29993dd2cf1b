#pragma once

#include "base/error.h"
#include "engine/settings.h"
#include "models/detectors/detector.h"

namespace boxwright {

// Applies freeze_variables and update_trainable_variables. A pattern matches from the start of a variable's
// TensorFlow 1 name, its Keras name or its path in a checkpoint. Throws if nothing is left to train.
Findings FreezeVariables(const TrainSettings& settings, Detector& detector);

}  // namespace boxwright
