#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "engine/run_record.h"
#include "engine/training_state.h"
#include "models/network.h"

// A run's state in the layout of the original's training checkpoints.
namespace boxwright {

// Writes the folder's next checkpoint, and returns its prefix. Old ones go, but for those named `spared`.
// Hold the folder's lock.
std::string SaveState(const std::string& folder, const Graph& graph, const TrainingState& state,
                      const RunRecord& record, const std::vector<std::string>& spared = {});

// Writes the weights alone as the folder's one checkpoint, as the original's exporter does. The record is
// that of the run they come from.
void SaveWeights(const std::string& folder, const Graph& graph, std::span<const float> weights,
                 const std::optional<RunRecord>& record);

// None for a checkpoint of weights alone, such as those of the model zoo.
std::optional<int64_t> ReadStep(const CheckpointReader& checkpoint);
// The dialect that a model must be built in to use the weights.
Dialect ReadDialect(const CheckpointReader& checkpoint);

// Throws checkpoint-classes, with both counts, if it was trained for another number of classes.
void RequireClassCount(const CheckpointReader& checkpoint, const Network& network, int classes);
// Throws checkpoint-mismatch unless it has the model's variables and no others. So do the two below.
void RequireFit(const CheckpointReader& checkpoint, const Graph& graph);

// The checkpoint must have a step. There is a warning if it lacks the optimiser's state.
Findings RestoreState(const CheckpointReader& checkpoint, const Graph& graph, TrainingState& state);
// There is a warning if it lacks the moving averages that are asked for.
Findings RestoreWeights(const CheckpointReader& checkpoint, const Graph& graph, bool averages,
                        std::span<float> weights);

}  // namespace boxwright
