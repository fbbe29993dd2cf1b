#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/observer.h"
#include "workers/team.h"

namespace boxwright::cli {

// This process's place, by the environment and --num_workers.
Cluster FindPlace(const WorkerOptions& options);

// Runs `work` as one of the cluster's workers, and tells the others how it ended. `words` are the command's.
// See Team::Setup for `give_up`.
void AsWorker(const Cluster& cluster, const WorkerOptions& options, std::span<const std::string> words,
              Observer& observer, const std::function<void(const Findings&)>& give_up,
              const std::function<void(Team&, Observer&)>& work);

// Whether threads may be left that wait on the network, in libraries whose statics must then not be
// destroyed.
bool HasStrayThreads();

}  // namespace boxwright::cli
