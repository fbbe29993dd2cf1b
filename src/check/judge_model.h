#pragma once

#include "check/check.h"

namespace boxwright::check {

// Builds the network for training, and compares it with the run in `model_dir` if there is one to resume,
// else with the starting weights. The job's model must be sound.
Findings JudgeModel(const Job& job, const CheckOptions& options, StartingFiles& files, Observer& observer);

// Fits a job that has no other fault to the machine's memory, as training would.
Findings JudgeMemory(const Job& job, const CheckOptions& options, const StartingFiles& files,
                     Observer& observer);

}  // namespace boxwright::check
