#pragma once

#include "config/file_finder.h"
#include "config/section.h"
#include "engine/settings.h"

namespace boxwright::config {

// The part of train_config that using a trained model needs: the sizes of the run, and what was saved.
TrainSettings ReadTrainOutline(const Section& train_config);
// All of train_config but its augmentations.
TrainSettings ReadTrain(const Section& train_config, const FileFinder& finder);
EvalSettings ReadEval(const Section& eval_config, const TrainSettings& train);

}  // namespace boxwright::config
