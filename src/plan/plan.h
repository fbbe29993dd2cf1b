#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "plan/cloud_machine.h"
#include "train/forecast.h"
#include "train/memory_plan.h"
#include "train/training.h"

namespace boxwright {

struct PlanOptions : TrainOptions {  // Its model_dir may be empty.
  std::optional<CloudWorkers> cloud;
  bool is_brief = false;  // A rougher forecast, with no alternatives.
};

struct Forecast {
  MemoryPlan memory;
  TimeForecast time;
};

struct Plan {
  struct Alternative {
    std::string change;
    Forecast forecast;
  };

  Forecast forecast;
  int64_t batch_size = 0;
  int64_t records = 0;
  int workers = 1;  // The memory and the threads are those of each.
  int threads = 0;
  Precision precision = Precision::kF32;
  std::optional<CloudWorkers> cloud;      // If it is for them, and so only an estimate.
  std::vector<Alternative> alternatives;  // The quickest first.
};

// What one of the workers has, where the job's own flags do not say.
MachineOptions MachineOfWorker(const CloudWorkers& workers, MachineOptions given);

// What training would take, from a few seconds of it. It writes no file. None if the observer stopped it.
std::optional<Plan> MakePlan(const Job& job, const PlanOptions& options, Observer& observer);

}  // namespace boxwright
