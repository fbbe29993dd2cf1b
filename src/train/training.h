#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/stopwatch.h"
#include "config/job.h"
#include "detection/metric.h"
#include "train/best_checkpoint.h"
#include "train/course.h"
#include "train/rig.h"
#include "train/starting_point.h"
#include "workers/options.h"

namespace boxwright {

class Team;
struct TrainResult;

struct TrainOptions {
  std::string config_path;
  std::string model_dir;
  int64_t checkpoint_every_n = 1000;
  std::optional<int64_t> eval_every_n;  // 0: never. If not given, as checkpoint_every_n.
  bool record_pictures = true;
  std::optional<uint64_t> seed;
  Limits limits;
  MachineOptions machine;
  WorkerOptions workers;
  Stopwatch since_start;
  // Called after each step and its evaluation, if any, with the result so far.
  std::function<void(const TrainResult&)> after_step;

  int64_t EvalEveryN() const { return eval_every_n.value_or(checkpoint_every_n); }
};

// The optional figures are missing if no step was left to do.
struct TrainResult {
  int64_t step = 0;
  std::optional<double> total_loss;
  std::optional<double> images_per_second;
  std::optional<double> seconds_to_first_step;
  int rank = 0;
  int workers = 1;
  int64_t micro_batch = 0;
  int64_t forecast_bytes = 0;  // Of the peak resident size.
  int64_t forecast_gpu_bytes = 0;
  std::string instruction_set;
  Precision precision = Precision::kF32;
  std::string checkpoint;
  std::optional<Standing> best;
  std::vector<Metric> metrics;  // Of the last evaluation.
};

// Starts or resumes a run, as one of the team. If the observer stops it, it saves and returns. Only the
// primary opens model_dir, the starting weights and the evaluation records.
TrainResult Train(Job job, TrainOptions options, Team& team, Observer& observer, StartingFiles files = {});

}  // namespace boxwright
