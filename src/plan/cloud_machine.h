#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What Compute Engine has on offer.
namespace boxwright {

struct CloudGpu {
  std::string type;  // As Vertex AI spells it.
  int64_t memory_bytes = 0;
  bool has_bfloat16 = true;
};

struct CloudMachine {
  std::string type;
  int vcpus = 0;  // Two to a core.
  int64_t memory_bytes = 0;
  // Those that it always has. An n1 has none, and takes others.
  std::string built_in_gpu;
  int built_in_gpus = 0;

  // "n1" for n1-standard-8.
  std::string Family() const { return type.substr(0, type.find('-')); }
  bool Takes(std::string_view gpu) const;
  // How many of them it is known to take, fewest first.
  std::vector<int> GpuCounts(std::string_view gpu) const;
};

// The workers of one job. They keep step, so the least of them stands for all.
struct CloudWorkers {
  CloudMachine machine;
  std::optional<CloudGpu> gpu;
  int gpus = 0;  // On each machine.
  int count = 1;
  int per_machine = 1;
};

// Both have the least memory first.
const std::vector<CloudMachine>& CloudMachines();
const std::vector<CloudGpu>& CloudGpus();

std::optional<CloudMachine> FindCloudMachine(std::string_view type);
std::optional<CloudGpu> FindCloudGpu(std::string_view type);

}  // namespace boxwright
