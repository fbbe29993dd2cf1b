#pragma once

#include <optional>

#include "base/observer.h"
#include "train/preparation.h"

namespace boxwright::plan {

// How fast this machine is at one task of one job.
struct Pace {
  Size typical;                 // Of a batch of the job's photos.
  double input_seconds = 0;     // For an image.
  double seconds_per_work = 0;  // See Footprint.
  double update_seconds = 0;    // For a step's update of the weights.
};

struct Paces {
  Pace training;
  std::optional<Pace> scoring;
};

// Runs the job for a few seconds, or as much of it as that time allows. None if the observer stopped it.
std::optional<Paces> MeasurePaces(const Job& job, Preparation& prepared, const StartingPoint& start,
                                  const Stopwatch& since_start, const Observer& observer);

// The same, in a third of the time and on another instruction set or precision than the job was prepared for.
std::optional<Paces> MeasurePacesBriefly(const Job& job, Preparation& prepared, const StartingPoint& start,
                                         const MachineOptions& machine, const Observer& observer);

// With sides of `share` times their length, as multiples of `step`.
Size Scaled(Size size, double share, int step);

}  // namespace boxwright::plan
