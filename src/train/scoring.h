#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/observer.h"
#include "config/job.h"
#include "engine/evaluator.h"
#include "train/rig.h"

namespace boxwright {

struct ScoreOptions {
  std::string model_dir;  // It gets the events.
  // If given, its checkpoints are scored as they come, until the last step or the timeout.
  std::optional<std::string> checkpoint_dir;
  double timeout_seconds = 3600;
  MachineOptions machine;
  std::string checkpoint = "latest";  // As for ChooseCheckpoint.
};

struct ScoreResult {
  int64_t step = 0;
  std::string checkpoint;
  Evaluation evaluation;
};

// The last result. None if the observer stopped it before there was one.
std::optional<ScoreResult> ScoreCheckpoints(const Job& job, const ScoreOptions& options, Observer& observer);

// One evaluation, shown to the observer. None if it was stopped.
std::optional<Evaluation> Score(Evaluator& evaluator, std::span<const float> weights, int64_t step,
                                Observer& observer);

}  // namespace boxwright
