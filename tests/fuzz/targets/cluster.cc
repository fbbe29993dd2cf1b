#include "workers/cluster.h"

#include "fuzz/target.h"

namespace boxwright::fuzz {

std::vector<std::string> Seeds() {
  return {
      R"({"cluster": {"workerpool0": ["a:2222"], "workerpool1": ["b:1", "[::1]:2"], "workerpool2": ["s:1"]},
              "task": {"type": "workerpool1", "index": 1}})",
      R"({"cluster": {"worker": ["a:1", "a:2"]}, "task": {"type": "worker", "index": "0"}})"};
}

void Run(std::string_view input) {
  const Cluster cluster = ReadCluster(
      [&](std::string_view name) { return std::string(name == "CLUSTER_SPEC" ? input : ""); }, std::nullopt);
  if (cluster.role != Cluster::Role::kWorker) return;
  Require(cluster.rank >= 0 && cluster.rank < cluster.size, "a worker has a rank");
  Require(cluster.size == 1 || (!cluster.primary_host.empty() && cluster.port > 0),
          "the primary can be found");
}

}  // namespace boxwright::fuzz
