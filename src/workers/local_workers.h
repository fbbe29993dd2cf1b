#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "workers/cluster.h"

namespace boxwright {

// The primary's place among `size` workers on this machine. The system is to choose its port.
Cluster LocalCluster(int size);
// Whether this process is one of LocalWorkers, and so shares the primary's terminal.
bool WasStartedByPrimary();
// This process's place, if LocalWorkers started it. From here on, the primary's death sends it SIGTERM.
std::optional<Cluster> AdoptLocalPlace();

// The primary's other workers: this program again, with the same words and no standard output.
class LocalWorkers {
 public:
  // Call it on the thread that lasts longest.
  LocalWorkers(const Cluster& cluster, std::span<const std::string> words);
  LocalWorkers(const LocalWorkers&) = delete;
  LocalWorkers& operator=(const LocalWorkers&) = delete;
  // Kills those that are left.
  ~LocalWorkers();

  // The rank of one that has died, and how. One that ended of its own accord has said why.
  std::optional<std::pair<int, std::string>> FindDead(bool only_by_signal) const;

 private:
  void KillAll();

  std::vector<pid_t> processes_;  // From rank 1.
};

}  // namespace boxwright
