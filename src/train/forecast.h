#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "config/job.h"
#include "train/preparation.h"

namespace boxwright {

struct TimeForecast {
  double step = 0;  // All three in seconds.
  double epoch = 0;
  double evaluation = 0;
  int64_t steps = 0;  // Those that remain.
  int64_t evaluations = 0;
  std::optional<double> total;  // None if the run has no last step.
};

// For a run that stands at `done_steps`. `evaluation_seconds` is 0 if it will not be scored.
TimeForecast ForecastTime(const Job& job, const TrainOptions& options, int64_t done_steps, int64_t records,
                          double step_seconds, double evaluation_seconds);

// From how long a part of a batch has taken.
TimeForecast ForecastFromPart(const Job& job, const TrainOptions& options, const Preparation& prepared,
                              int64_t done_steps, double part_seconds);
std::string ForecastLine(const TimeForecast& time);
std::string MemoryLine(const MemoryPlan& plan, int threads, int workers);

// "Tue 5 Jan 03:20", in local time.
std::string ClockTimeIn(double seconds);

}  // namespace boxwright
