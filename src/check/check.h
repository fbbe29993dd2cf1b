#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "config/job.h"
#include "detection/data_set_summary.h"
#include "train/rig.h"
#include "train/starting_point.h"

namespace boxwright {

struct CheckOptions {
  std::vector<std::string> allowed;  // The codes of faults in the data that are to count as warnings.
  std::optional<std::string> out;    // A folder for pictures.
  std::optional<std::string> model_dir;
  // If so there is no advice, the starting weights' values are left for the run to read, and records that
  // were read for model_dir before and have not changed are not read again.
  bool precedes_run = false;
  bool scores = true;         // Whether the evaluation records matter.
  bool judges_memory = true;  // Whether it is to run on `machine`.
  MachineOptions machine;
};

struct CheckResult {
  Findings findings;  // The job's own included. The gravest come first.
  std::vector<DataSetSummary> data_sets;
};

// Looks for all that would make the job fail or learn little. The job is from InspectJob, with this purpose.
// Its readers are told their largest photos, for the account of memory, and given the records' index.
// The observer hears the findings too. None if it stopped the work.
std::optional<CheckResult> CheckJob(Job& job, Purpose purpose, const CheckOptions& options,
                                    StartingFiles& files, Observer& observer);

// For a worker that leaves the checking to another: gives the training reader the index that a check has
// saved in the model folder, if it can be had. That spares a download of all the records.
void RecallIndex(Job& job, const std::string& model_dir);

}  // namespace boxwright
