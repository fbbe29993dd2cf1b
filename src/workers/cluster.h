#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "workers/options.h"

namespace boxwright {

// This process's place among those of a job.
struct Cluster {
  // Parameter servers, and evaluators after the first, are idle.
  enum class Role { kWorker, kEvaluator, kIdle };

  Role role = Role::kWorker;
  int rank = 0;       // The primary's is 0.
  int size = 1;       // The workers, with the primary.
  int size_here = 1;  // Those on this machine.
  int rank_here = 0;
  std::string primary_host;
  int port = 0;
  std::vector<std::string> hosts;  // By rank, if they are known.
  std::string source;              // The variable or flag that said so.
  bool is_local = false;           // Whether the primary starts the others itself.
  Findings findings;

  // "the primary (trainer-0)", "worker 2".
  std::string NameOf(int worker) const;
};

// Gives an environment variable, or "".
using Environment = std::function<std::string(const char* name)>;

// From CLUSTER_SPEC, else TF_CONFIG, else RANK and WORLD_SIZE; without them it is one worker. `num_workers`
// is the flag, which must agree with a cluster of several. Throws cluster-malformed or cluster-contradictory.
Cluster ReadCluster(const Environment& environment, std::optional<int> num_workers);

}  // namespace boxwright
