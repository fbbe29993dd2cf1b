#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "config/job.h"
#include "data/input_survey.h"
#include "train/rig.h"

// All the accounting of memory. None of the memory is touched.
namespace boxwright {

// Bytes by part.
struct MemoryUse {
  int64_t program = 0;  // Libraries, threads, the graph and the records' index.
  int64_t weights = 0;
  int64_t optimizer = 0;    // With the gradients and the moving averages.
  int64_t activations = 0;  // A pass: the arena, the threads' tiles and the targets.
  int64_t input = 0;        // The pixels that have been read, and the photos that are being decoded.
  int64_t evaluation = 0;   // Scoring during training, which takes the place of the last two.
  int64_t gpu = 0;          // In a GPU's own memory, and so no part of the peak.

  int64_t peak() const { return program + weights + optimizer + std::max(activations + input, evaluation); }
};

// How a pass is run so that it fits.
struct PassPlan {
  int64_t images = 0;  // At once.
  int readers = 0;     // The threads that may decode at once.
  std::optional<int64_t> arena_limit;
  double recomputed = 0;   // The work that is done twice, as a share of a step's.
  int64_t parts_read = 1;  // The passes whose photos are read at once.
};

struct MemoryPlan {
  int64_t budget = 0;
  MemoryUse use;  // As forecast from a sample of the photos.
  // The peak if shapes and crops fall at their worst. This is what has to be within the budget.
  int64_t worst_peak = 0;
  PassPlan pass;        // In training, its images are the micro-batch.
  PassPlan evaluation;  // Of scoring during training.
};

// These throw out-of-memory or out-of-gpu-memory, with the memory that is needed and a size that would fit,
// if one image does not.

// Variables must have been frozen. `kept_split` is a micro-batch to keep to if at all possible.
MemoryPlan PlanTraining(const Job& job, const Rig& rig, const InputSurvey& input,
                        const std::optional<InputSurvey>& evaluation, std::optional<int64_t> kept_split);
MemoryPlan PlanEvaluation(const Job& job, const Rig& rig, const InputSurvey& input);
// What the plan leaves of the budget is for the photos.
MemoryPlan PlanDetection(const Job& job, const Rig& rig);

// Whether a part of this size is too small for the job's batch norm to learn well.
bool StarvesBatchNorm(const Graph& graph, int64_t batch, int64_t part);

}  // namespace boxwright
