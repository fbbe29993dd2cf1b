#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/job.h"
#include "engine/run_record.h"
#include "engine/training_state.h"
#include "workers/team.h"

// How several workers come to run one job from one state.
namespace boxwright {

// Throws batch-too-small if a worker would get no photo.
void RequireShares(const Job& job, int workers);
// Throws workers-disagree unless all have the primary's config, label map and records. Paths may differ. The
// job's training records must have been indexed.
void CompareJobs(const Job& job, Team& team);

// What the primary has settled, which the others cannot learn without its model_dir.
struct Briefing {
  RunRecord record;  // Its other_micro_batches are those to keep to, if there are any.
  std::optional<int64_t> largest_photo;
};

void SendBriefing(const Briefing& briefing, Team& team);
Briefing ReceiveBriefing(Team& team);
// The primary's choices, as those of an earlier run for this worker to keep to.
RunRecord ChoicesFor(int rank, RunRecord primarys, std::optional<int64_t> memory_bytes);
// Sets other_micro_batches. Throws workers-disagree if a worker was told another seed or precision.
void CompareChoices(RunRecord& record, Team& team);

// Gives all the workers the primary's.
void ShareState(TrainingState& state, const Graph& graph, Collectives& team);
// Whether any worker's weights differ from the primary's.
bool HaveDrifted(const TrainingState& state, Collectives& team);
// Shares the state again, with a warning, if they do. All apply the same gradients by the same
// arithmetic, but for the learning rate, which the system's maths library computes.
Findings KeepInStep(TrainingState& state, const Graph& graph, Team& team);

// For a step that diverged. Only the primary returns, since only it knows the checkpoints. The others hear
// its error.
std::vector<std::string> PhotosOfAll(const std::vector<std::string>& own, Team& team);

}  // namespace boxwright
