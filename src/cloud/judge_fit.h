#pragma once

#include <optional>

#include "cloud/job_file.h"
#include "cloud/judge_machines.h"
#include "plan/plan.h"

// A job against its machines.
namespace boxwright::cloud {

// The machines as the forecast takes them. None if their size is neither known nor given by the options.
std::optional<CloudWorkers> WorkersOf(const JobFile& file, const TrainOptions& options);

// About the batch and the data for that many workers, host and GPU memory, and the disk.
Findings JudgeFit(const JobFile& file, const Job& job, const TrainOptions& options, Observer& observer);

Findings JudgeTime(const JobFile& file, const Job& job, const Limits& limits, const TimeForecast& time);

}  // namespace boxwright::cloud
