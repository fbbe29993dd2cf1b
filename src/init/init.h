#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "detection/data_set_summary.h"
#include "init/models.h"
#include "prepare/data_set.h"
#include "train/rig.h"

namespace boxwright {

struct InitOptions {
  DataSource source;  // Without annotations, they are looked for among the photos.
  std::string out;
  ModelChoice model = kModelChoices[0];
  double seconds = 600;
  bool clip_boxes = false;
  std::optional<double> eval_fraction;  // If it is given, so is no split that the data comes with.
  uint64_t seed = 0;
  MachineOptions machine;
};

struct InitResult {
  std::string config_path;
  std::vector<DataSetSummary> data_sets;  // "train", "eval", and "test" if the data has three parts.
};

// Makes a job folder from a folder of labelled photos, and checks the job. Faults in the data are thrown all
// at once, with nothing written. None if the observer stopped it.
std::optional<InitResult> InitJob(InitOptions options, Observer& observer);

}  // namespace boxwright
