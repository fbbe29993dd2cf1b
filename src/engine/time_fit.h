#pragma once

#include <cstdint>

#include "engine/settings.h"

namespace boxwright {

// How a run's steps are laid over its config's schedule, so that both end when its time is up. From
// `from_step` on, the schedule is passed through at an even pace.
struct TimeFit {
  double seconds = 0;      // For the whole run, over all its starts.
  int64_t most_steps = 0;  // 0: there is no limit.
  double spent = 0;
  int64_t from_step = 0;
  int64_t from_position = 0;  // In the schedule's own steps.
  int64_t last_step = 0;      // 0 until the pace is known.

  bool operator==(const TimeFit&) const = default;

  int64_t LastStep() const { return last_step > 0 ? last_step : most_steps; }
  // The step of a schedule of this length whose rate `step` takes.
  int64_t Position(int64_t step, int64_t length) const;
  // Moves the last step if the run would miss its time. `step` is done and another is to come, and `closing`
  // is the time of the last evaluation and save.
  void Refit(int64_t step, int64_t length, double seconds_a_step, double closing);
};

// The steps in which the rate falls as far as the config lets it, or 0 if it has no end.
int64_t ScheduleLength(const TrainSettings& settings);

}  // namespace boxwright
